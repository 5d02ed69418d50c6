"""What a model may claim of itself: that it knows, which way its scale runs, and where the scale ends."""

from dataclasses import replace

import numpy as np
import pytest

import weakspeech as ws
from weakspeech.pipeline.train import fit
from weakspeech.pipeline.training_set import distinct_people, prepare
from weakspeech.rules.direction import find_direction
from weakspeech.rules.weak_labels import WeakLabel


def test_many_rules_cannot_make_random_ratings_look_learned(features, training):
    names = features.measures.table.dropna(axis=1).columns[:34]
    rules = [ws.Rule(f"own {name}", lambda evidence, name=name: evidence.measures[name]) for name in names]
    config = ws.Config(rules=[*ws.default_rules(), *rules])
    prepared, speakers = prepare(features, config), training.units("speaker")

    def claims_to_know(seed):
        random = np.random.default_rng(seed)
        ratings = np.where(random.permutation(30) < 12, random.uniform(0, 100, 30), np.nan)
        return not fit(prepared, training.with_labels(ratings[speakers]), config).card.caveat

    assert len(rules) == 34
    assert sum(map(claims_to_know, range(40))) <= 4


def test_ratings_single_out_the_one_good_rule_among_many(features, training, truth, new_features, severity):
    noise = np.random.default_rng(0).normal(size=(10, 30))[:, training.units("speaker")]
    useless = [ws.Rule(f"noise {at}", lambda _, own=own: own, "worse") for at, own in enumerate(noise)]
    backwards = ws.Rule("backwards", lambda _: -truth.to_numpy(), "worse")
    model = ws.train(features, rules=[*useless, backwards])
    assert np.corrcoef(model.predict(new_features, "visit").score, severity)[0, 1] > 0.93


def family(values):
    return WeakLabel("voice", (), np.asarray(values, float), "worse")


def test_rules_that_vote_on_a_few_units_do_not_outvote_one_that_votes_on_all():
    random = np.random.default_rng(0)
    ratings, units = random.normal(size=48), np.arange(48)
    broad = family(ratings + random.normal(size=48))
    for voted_on in (2, 4):
        narrow = family(np.where(units < voted_on, -ratings, np.nan))
        assert find_direction([broad, *[narrow] * 5], units, ratings) == "worse"
        assert find_direction([broad, *[narrow] * 5], units, -ratings) == "better"


@pytest.mark.parametrize("count", [3, 12, 200])
def test_no_direction_is_claimed_of_unrelated_ratings(count):
    random = np.random.default_rng(count)
    trials = [([*map(family, random.normal(size=(6, count)))], random.normal(size=count)) for _ in range(60)]
    claims = [find_direction(weak, np.arange(count), ratings) for weak, ratings in trials]
    assert claims.count(None) >= 48


def test_a_severity_scale_with_invented_visits_is_not_taken_for_its_opposite(real_data):
    assert ws.train(real_data / "pvqd" / "made_up_visits.csv", encoder="none").card.higher == "worse"


def test_no_upper_end_is_guessed_and_a_stated_range_holds(features, training, new_features):
    def table(labels, **options):
        return ws.train(features.with_corpus(training.with_labels(labels)), **options).predict(new_features)

    up_to_ten = 10 * training.clips.label / training.clips.label.max()
    assert table(up_to_ten).upper.max() > 10
    one_to_five = table(1 + 4 * training.clips.label / 100, scale=(1, 5))
    assert (one_to_five.lower.min(), one_to_five.upper.max()) == pytest.approx((1, 5))


def test_inner_folds_keep_lookalike_ids_and_shared_audio_together(training):
    clips = training.select([0, 4, 8, 8, 12])
    corpus = replace(clips, clips=clips.clips.assign(speaker=["P001", "P_1", "A", "B", "C"]))
    first, lookalike, owner, sharer, other = distinct_people(ws.extract_features(corpus, encoder="none"))
    assert (first, owner) == (lookalike, sharer)
    assert len({first, owner, other}) == 3


def test_ratings_of_one_speaker_claim_nothing_of_others(features, training, new_features):
    labels = np.where(training.clips.speaker == "s01", 64 + 3 * (np.arange(len(training)) % 4), np.nan)
    table = ws.train(features.with_corpus(replace(training.with_labels(labels), rated_per="clip"))).predict(
        new_features
    )
    assert table.note.str.contains("does not know").all()
    assert (table.upper - table.lower).min() > 9
