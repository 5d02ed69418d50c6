from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

import weakspeech as ws
from weakspeech.evaluation import baselines, metrics, trial
from weakspeech.evaluation.cohort import gather
from weakspeech.evaluation.scored import Scored
from weakspeech.pipeline.estimates import Estimates

FEW_RULES = [rule for rule in ws.default_rules() if rule.name in ("cpps_db", "jitter_pct")]
FAST = {"encoder": "none", "rules": FEW_RULES}


def cohort_of(table, test=None, group=None, **settings):
    return gather(ws.read(table), None if test is None else ws.read(test), group, FAST | settings)


def evaluate(table, **settings):
    return ws.evaluate(ws.read(table), **{"curves": False} | FAST | settings)


def rate_first(table, speakers):
    return table.assign(label=table.label.where(table.index < 2 * speakers))


def codes(evaluation):
    return {warning.code for warning in evaluation.warnings}


def test_scrambling_the_held_out_speakers_leaves_the_folds_model_unchanged(voices, tmp_path):
    voices = rate_first(voices, 12)
    cohort = cohort_of(voices)
    held, random = cohort.folds == 0, np.random.default_rng(0)
    assert voices.label[held].isna().any() and voices.label[held].notna().any()
    for row in np.flatnonzero(held):
        samples, rate = soundfile.read(voices.path[row])
        voices.loc[row, "path"] = str(tmp_path / f"{row}.wav")
        soundfile.write(voices.path[row], samples[::-1] + 0.003 * random.standard_normal(len(samples)), rate)
    voices.loc[held, "label"] = 100 - voices.label
    scrambled = replace(cohort_of(voices), folds=cohort.folds)

    def saved(own, number):
        trial.Fold(own, number).train().save(tmp_path / "model.wss")
        return ws.load(tmp_path / "model.wss").predict(cohort.whole)

    pd.testing.assert_frame_equal(saved(cohort, 0), saved(scrambled, 0), check_exact=True)
    assert not saved(cohort, 1).equals(saved(scrambled, 1))


def test_every_clip_is_scored_by_a_model_that_never_heard_its_speaker(voices, monkeypatch):
    voices = rate_first(voices.head(16), 5)
    voices.loc[0, "label"] = np.nan  # an unrated clip of a rated speaker
    heard = {}

    def spy(corpus, **settings):
        model = ws.train(corpus, **settings)
        heard.setdefault(frozenset(corpus.clips.speaker), model)
        return model

    monkeypatch.setattr(trial, "train", spy)
    table = evaluate(voices, curves=True).predictions
    assert len(heard) == 5 and "label" not in table and table.path.tolist() == voices.path.tolist()
    for speakers, model in heard.items():
        strangers = ~voices.speaker.isin(speakers)
        assert table.score[strangers].tolist() == pytest.approx(
            model.predict(ws.read(voices[strangers])).score.tolist()
        )
    assert all(sum(speaker not in own for own in heard) == 1 for speaker in voices.speaker)


@pytest.mark.parametrize(
    ("name", "gain", "kind"), [("same.wav", 1, "identical"), ("quiet.wav", 0.2, "a copy"), ("lossy.mp3", 1, "a copy")]
)
def test_speakers_who_share_audio_share_a_fold(voices, tmp_path, name, gain, kind):
    voices = voices.head(20)
    samples, rate = soundfile.read(voices.path[1])
    soundfile.write(tmp_path / name, gain * samples, rate)
    voices.loc[7, "path"] = str(tmp_path / name)
    cohort = cohort_of(voices)
    assert cohort.duplicates.to_numpy().tolist() == [[1, 7, kind]]
    assert cohort.folds[0] == cohort.folds[6] and len(set(cohort.folds)) == 9
    with pytest.raises(ws.InputError, match="shares audio"):
        cohort_of(voices.drop([6, 7, 8, 9]), test=voices.loc[6:9])


@pytest.mark.parametrize(("start", "tied"), [(0.8, True), (1.0, False)])
def test_overlapping_segments_tie_their_speakers(voices, start, tied):
    voices = voices.head(12).assign(start=np.nan, end=np.nan)
    voices.loc[[0, 2], ["path", "start", "end"]] = [[voices.path[0], 0, 1.0], [voices.path[0], start, 1.8]]
    folds = cohort_of(voices).folds
    assert (folds[0] == folds[2]) == tied


def test_a_group_is_held_out_whole(voices):
    cohort = cohort_of(voices, group="Site")
    assert sorted(pd.crosstab(cohort.folds, voices.site).to_numpy().ravel()) == [0, 0, 24, 24]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.drop(columns="speaker"), {}, "has no speaker"),
        (lambda table: rate_first(table, 3), {}, "has 3 rated speakers.*at least 4. Rate 1 more"),
        (lambda table: rate_first(table, 0), {}, "has 0 rated speakers"),
        (lambda table: table.assign(label=["severe"] * 2 + ["mild"] * 46), {}, r'"severe" has 1 rated speaker \(s01\)'),
        (lambda table: table.assign(label=[1] * 2 + [0] * 46), {}, "no two different ratings are left"),
        (lambda table: table.assign(label=table.site), {"group": "site"}, "no two different ratings are left"),
        (lambda table: table, {"group": "clinic"}, "no such column"),
    ],
)
def test_what_cannot_be_tested_is_refused(voices, change, options, message):
    with pytest.raises(ws.InputError, match=message):
        cohort_of(change(voices), **options)


def test_a_test_set_is_scored_by_the_model_of_all_the_training_data(voices):
    training, test = rate_first(voices.head(28), 8), voices.tail(20).drop(columns="site")
    evaluation = evaluate(training, test=ws.read(test))
    scores = ws.train(ws.read(training), **FAST).predict(ws.read(test), "speaker").score
    assert evaluation.metrics["r"].value == pytest.approx(np.corrcoef(scores, test.label[::2])[0, 1])
    assert evaluation.predictions.path.tolist() == test.path.tolist()
    with pytest.raises(ws.InputError, match=r'shares speakers.*"S01"'):
        cohort_of(training, test=test.replace("s20", "S01"))


def test_a_model_that_only_knows_the_mean_scores_zero_and_not_minus_one(voices):
    class Mean:
        def __init__(self, corpus):
            self.mean = corpus.clips.label.mean()

        def estimate(self, corpus, measures, units, compute):
            same = np.full(units.max() + 1, self.mean)
            return Estimates(same, same, same, np.empty((len(same), 0)), same, np.full(len(same), ""))

    cohort = cohort_of(voices.head(16))
    folds = [trial.Fold(cohort, number) for number in range(8)]
    model = folds[0].train()
    pooled = Scored.join([fold.score(replace(model, predictor=Mean(fold.corpus))) for fold in folds])
    assert np.corrcoef(pooled.score, pooled.rating)[0, 1] == pytest.approx(-1)
    found = metrics.measure_all(pooled, cohort.scale, 1)
    assert (found["r"].value, found["rank_correlation"].value, found["auc"].value) == pytest.approx((0, 0, 0.5))


def test_rules_only_ranks_with_no_label_and_shuffling_keeps_the_votes(voices):
    held = voices.index < 16
    other = voices.assign(label=voices.label.to_numpy()[::-1])
    first, second = (baselines.rules_only(cohort_of(table), held, 1) for table in (voices, other))
    assert first.rank == pytest.approx(second.rank) and np.corrcoef(first.rank[:, 0], first.rating)[0, 1] > 0.7

    fold = trial.Fold(cohort_of(voices), 0)
    fold.train()
    votes, moved = np.asarray(fold.rules[0].votes(None)), trial._shuffled(fold)[0].votes(None)
    assert sorted(moved[::2]) == sorted(votes[::2]) and (moved != votes).mean() > 0.7


def test_a_clean_corpus_raises_no_warning_and_a_speakers_rating_counts_once(voices):
    voices = voices.drop(index=range(1, 20, 2)).reset_index(drop=True)
    evaluation = evaluate(voices)
    assert not evaluation.warnings and evaluation.metrics["r"].lower > 0.7
    errors = (evaluation.predictions.score - voices.label).abs()
    assert evaluation.findings.levels["clip"]["mae"].value == pytest.approx(
        errors.groupby(voices.speaker).mean().mean()
    )


def test_confounds_and_severe_unusable_clips_are_found(voices, tmp_path):
    severe, random = voices.label > 50, np.random.default_rng(0)
    for row in voices.index[severe]:
        samples, rate = soundfile.read(voices.path[row])
        lost = voices.label[row] > 70 and row % 2
        voices.loc[row, "path"] = str(tmp_path / f"{row}.wav")
        soundfile.write(voices.path[row], (samples + 0.002 * random.standard_normal(len(samples))) * (not lost), rate)
    evaluation = evaluate(voices.assign(site=np.where(severe, "clinic", "campus")), alpha=0, higher="worse")
    assert {"silence", "site"} <= {audit.name for audit in evaluation.findings.audits if audit.found}
    assert {"confound", "unusable", "unusable_severe"} <= codes(evaluation)
    lost = evaluation.predictions[(voices.label > 70) & (voices.index % 2 == 1)]
    assert len(lost) and lost.score.isna().all() and (lost.note != "").all()


def test_what_a_rater_marked_unusable_is_left_out_and_listed(voices):
    table = rate_first(voices, 6).assign(note="mine")
    marks = {"speaker": ["s01", "s09", "s10"], "label": "", "Status": ["unusable", "Unusable", "undone"]}
    corpus, gone = ws.read(table, ratings=pd.DataFrame(marks)), table.speaker.isin(["s01", "s09"])
    everyone, memo = ws.read(table), {}
    ws.train(everyone, **FAST, memo=memo)
    without = ws.train(ws.read(table[~gone]), **FAST).predict(everyone)
    pd.testing.assert_frame_equal(ws.train(corpus, **FAST, memo=memo).predict(everyone), without)
    assert "s09" not in set(ws.suggest(corpus, 17, "speaker", **FAST).speaker)

    evaluation = ws.evaluate(corpus, curves=False, **FAST)
    found = evaluation.predictions
    assert (evaluation.findings.scored.speakers, len(evaluation.findings.unusable.clips)) == (5, 4)
    assert found.score.isna().equals(gone) and set(found.input_note) == {"mine"}
    assert set(found.note[gone]) == {"marked unusable by a rater"}
    tested = ws.evaluate(corpus.select(range(24)), test=ws.read(voices[24:]), curves=False, **FAST)
    assert tested.findings.trial.cards[0].counts["speakers"] == 10


def test_four_speakers_cannot_tell_whether_weak_labels_help(voices):
    assert "too few speakers" in evaluate(rate_first(voices, 4)).to_dict()["summary"][1]


def test_labels_that_carry_nothing_are_no_better_than_chance(voices):
    labels = np.random.default_rng(0).permutation(voices.label[::2]).repeat(2)
    evaluation = evaluate(voices.assign(label=labels), alpha=0)
    assert "chance" in codes(evaluation) and "no better than chance" in evaluation.to_dict()["summary"][0]


@pytest.mark.parametrize("classes", [(), ("mild", "moderate", "severe")])
def test_a_fold_may_lack_a_class(voices, classes, tmp_path):
    voices["label"] = pd.cut(voices.label, [-1, 40, 75, 100], labels=["mild", "moderate", "severe"]).astype(str)
    voices.loc[voices.label == "severe", "site"] = "C"
    evaluation = evaluate(voices, group="site", classes=classes, curves=True)
    table = evaluation.predictions
    assert list(table)[-5:] == ["p_mild", "p_moderate", "p_severe", "reliability", "note"]
    assert table.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 48, abs=1e-4)
    by_class = (table.prediction == voices.label).groupby(voices.label).mean()
    assert evaluation.findings.levels["clip"]["uar"].value == pytest.approx(by_class.mean())
    assert evaluation.metrics["r"].known == bool(classes)
    evaluation.save(tmp_path / "report.html")


def test_the_random_share_is_reported_apart_and_the_raters_beside_the_model(voices):
    sheet = voices[::2].head(20)[["speaker", "label"]].assign(rater="A", queue=["random", "suggested"] * 10)
    sheet = pd.concat([sheet, sheet.assign(rater="B")])
    corpus = ws.read(voices.drop(columns="label"), ratings=[sheet])
    evaluation = ws.evaluate(corpus, group="site", curves=False, **FAST)
    found, drawn = evaluation.to_dict(), evaluation.findings.scored.take(np.arange(0, 20, 2))
    assert found["random_share"]["ratings"] == 10 and "chosen_sample" in codes(evaluation)
    assert found["random_share"]["metrics"]["mae"]["value"] == pytest.approx(np.abs(drawn.score - drawn.rating).mean())
    assert found["raters"]["between"] == pytest.approx(1) and 0.5 < evaluation.findings.model_as_rater < 1


def test_pvqd_has_confounds_and_its_shuffled_labels_teach_nothing(real_data):
    table = pd.read_csv(real_data / "pvqd" / "clips.csv").groupby("speaker").head(1)
    table["path"] = [str(real_data / "pvqd" / path) for path in table.path]
    audits = evaluate(table, alpha=0).findings.audits
    assert {audit.name for audit in audits if audit.found and audit.is_column} == {"site", "age"}
    shuffled = evaluate(table.assign(label=np.random.default_rng(0).permutation(table.label)))
    assert "the model is no better than chance:" in shuffled.to_dict()["summary"][0]
