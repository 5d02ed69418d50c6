"""Each speaker's visits in time order. An order that the data do not settle is never guessed."""

from weakspeech.corpus.visits.order import VisitOrder, order_visits, with_visits

__all__ = ["VisitOrder", "order_visits", "with_visits"]
