"""Each speaker's visits in time order. An order that the data do not settle is never guessed."""

from weakspeech.corpus.visits.order import VisitOrder, order_visits, with_dated_visits, with_visits
from weakspeech.corpus.visits.schedule import study_visits

__all__ = ["VisitOrder", "order_visits", "study_visits", "with_dated_visits", "with_visits"]
