from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn import metrics as reference

import weakspeech as ws
from weakspeech.evaluation import baselines, metrics
from weakspeech.evaluation.dataset import build_dataset
from weakspeech.evaluation.fold import Fold
from weakspeech.evaluation.ratings import rated_dimension
from weakspeech.evaluation.scored import Scored
from weakspeech.pipeline.train import fit
from weakspeech.pipeline.training_set import votes_on

FEW_RULES = [rule for rule in ws.default_rules() if rule.name in ("cpps_db", "jitter_pct")]
FAST = {"encoder": "none", "rules": FEW_RULES}


def dataset_of(table, test=None, group=None, **settings):
    return build_dataset(table, test, group, ws.Config(**FAST | settings))


def fold_of(dataset, number):
    return Fold(dataset, [rated_dimension(dataset, name) for name in dataset.dimensions], number)


def model_of(fold):
    return fit(fold.training, fold.corpus, fold.dataset.config)


def evaluate(table, **settings):
    return ws.evaluate(table, **{"curves": False} | FAST | settings)


def results_of(evaluation):
    return evaluation.results.dimensions[0]


def rate_first(table, speakers):
    return table.assign(label=table.label.where(table.index < 2 * speakers))


def codes(evaluation):
    return {warning.code for warning in evaluation.warnings}


def test_scrambling_the_held_out_speakers_leaves_the_folds_model_unchanged(voices, tmp_path):
    voices = rate_first(voices, 12)
    dataset = dataset_of(voices)
    held, random = dataset.folds == 0, np.random.default_rng(0)
    assert voices.label[held].isna().any() and voices.label[held].notna().any()
    for row in np.flatnonzero(held):
        samples, rate = soundfile.read(voices.path[row])
        voices.loc[row, "path"] = str(tmp_path / f"{row}.wav")
        soundfile.write(voices.path[row], samples[::-1] + 0.003 * random.standard_normal(len(samples)), rate)
    voices.loc[held, "label"] = 100 - voices.label
    scrambled = replace(dataset_of(voices), folds=dataset.folds)

    def predictions(own, number):
        return model_of(fold_of(own, number)).predict(dataset.features)

    pd.testing.assert_frame_equal(predictions(dataset, 0), predictions(scrambled, 0), check_exact=True)
    assert not predictions(dataset, 1).equals(predictions(scrambled, 1))


def test_every_clip_is_scored_by_what_train_makes_of_the_other_speakers(voices):
    voices = rate_first(voices.head(16), 5)
    voices.loc[0, "label"] = np.nan  # an unrated clip of a rated speaker
    corpus = ws.read(voices, rated_per="clip")
    table = evaluate(corpus, per="clip").predictions
    assert table.path.tolist() == voices.path.tolist() and table.fold.nunique() == 5
    assert (table.groupby("speaker").fold.nunique() == 1).all()
    for number in (1, 5):
        is_held_out = table.fold == number
        expected = ws.train(corpus.select(~is_held_out), **FAST).predict(voices[is_held_out])
        assert table.score[is_held_out].tolist() == pytest.approx(expected.score.tolist())


def test_ids_that_look_alike_share_a_fold(voices):
    voices = voices.head(12).replace({"speaker": {"s02": "S_1"}})
    dataset = dataset_of(voices)
    assert dataset.folds[0] == dataset.folds[2] and len(set(dataset.folds)) == 5


@pytest.mark.parametrize(
    ("name", "gain", "kind"), [("same.wav", 1, "identical"), ("quiet.wav", 0.2, "a copy"), ("lossy.mp3", 1, "a copy")]
)
def test_speakers_who_share_audio_share_a_fold(voices, tmp_path, name, gain, kind):
    voices = voices.head(20)
    samples, rate = soundfile.read(voices.path[1])
    soundfile.write(tmp_path / name, gain * samples, rate)
    voices.loc[7, "path"] = str(tmp_path / name)
    dataset = dataset_of(voices)
    assert dataset.duplicates.to_numpy().tolist() == [[1, 7, kind]]
    assert dataset.folds[0] == dataset.folds[6] and len(set(dataset.folds)) == 9
    with pytest.raises(ws.InputError, match="shares audio"):
        dataset_of(voices.drop([6, 7, 8, 9]), test=voices.loc[6:9])


@pytest.mark.parametrize(("start", "tied"), [(0.8, True), (1.0, False)])
def test_overlapping_segments_tie_their_speakers(voices, start, tied):
    voices = voices.head(12).assign(start=np.nan, end=np.nan)
    voices.loc[[0, 2], ["path", "start", "end"]] = [[voices.path[1], 0, 1.0], [voices.path[1], start, 1.8]]
    folds = dataset_of(voices.drop(index=1)).folds
    assert (folds[0] == folds[1]) == tied


def test_a_group_is_held_out_whole(voices):
    dataset = dataset_of(voices, group="Site")
    assert sorted(pd.crosstab(dataset.folds, voices.site).to_numpy().ravel()) == [0, 0, 24, 24]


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
        dataset_of(change(voices), **options)


def test_a_test_set_is_scored_by_the_model_of_all_the_training_data(voices):
    training, test = rate_first(voices.head(28), 8), voices.tail(20).drop(columns="site")
    evaluation = evaluate(training, test=test)
    scores = ws.train(ws.read(training), **FAST).predict(ws.read(test), "speaker").score
    assert evaluation.metrics["r"].value == pytest.approx(np.corrcoef(scores, test.label[::2])[0, 1])
    assert evaluation.predictions.path.tolist() == test.path.tolist()
    with pytest.raises(ws.InputError, match=r'shares speakers.*"S01"'):
        dataset_of(training, test=test.replace("s20", "S01"))


def test_in_a_comparison_a_model_that_only_knows_the_mean_scores_zero_and_not_minus_one(voices):
    def only_the_mean(fold):
        model = model_of(fold)
        readout = model.predictor.readouts[0]
        deaf = replace(readout, weights=0 * readout.weights, prompt_offsets=0 * readout.prompt_offsets)
        return replace(model, predictor=replace(model.predictor, readouts=(deaf,)))

    dataset = dataset_of(voices.head(12), alpha=0)
    folds = [fold_of(dataset, number) for number in range(6)]
    pooled = Scored.join([fold.score([only_the_mean(fold)])[0][0] for fold in folds])
    assert np.corrcoef(pooled.score, pooled.rating)[0, 1] < -0.3
    found = metrics.measure_all(pooled.centred(), folds[0].dimensions[0].scale, 1)
    assert found["r"].value == pytest.approx(0)


def test_rules_only_ranks_with_no_label_and_shuffling_keeps_the_votes(voices):
    def rules_only(fold):
        families = baselines.family_scores(
            fold.dataset, votes_on(fold.dataset.features, ws.Config(**FAST), is_rated=True)
        )
        return baselines.rules_only(fold, fold.dimensions[0], families, "worse")

    dataset = dataset_of(voices, group="site")
    reversed_labels = dataset.features.with_corpus(dataset.corpus.with_labels(100 - voices.label))
    fold = fold_of(dataset, 0)
    first, second = rules_only(fold), rules_only(fold_of(replace(dataset, features=reversed_labels), 0))
    assert first.ranking == pytest.approx(second.ranking)
    assert np.corrcoef(first.ranking[:, 0], first.rating)[0, 1] > 0.7

    votes, moved = fold.training.votes.columns[0].values, fold.shuffled_votes().columns[0].values
    assert sorted(moved[::2]) == sorted(votes[::2]) and (moved != votes).mean() > 0.7


def test_a_clean_corpus_raises_no_warning_and_a_speakers_rating_counts_once(voices):
    voices = voices.drop(index=range(1, 20, 2)).reset_index(drop=True)
    evaluation = evaluate(voices)
    assert not evaluation.warnings and evaluation.metrics["r"].lower > 0.7
    errors = (evaluation.predictions.score - voices.label).abs()
    assert results_of(evaluation).levels["clip"]["mae"].value == pytest.approx(
        errors.groupby(voices.speaker).mean().mean()
    )


def test_confounds_and_severe_unusable_clips_are_found(voices, tmp_path):
    severe, random = voices.label > 50, np.random.default_rng(0)
    for row in voices.index[severe]:
        samples, rate = soundfile.read(voices.path[row])
        lost = voices.label[row] > 70 and row % 2
        voices.loc[row, "path"] = str(tmp_path / f"{row}.wav")
        soundfile.write(voices.path[row], (samples + 0.002 * random.standard_normal(len(samples))) * (not lost), rate)
    evaluation = evaluate(
        voices.assign(site=np.where(severe, "clinic", "campus")), alpha=0, higher="worse", group="sex"
    )
    assert {"silence", "site"} <= {audit.name for audit in results_of(evaluation).audits if audit.found}
    assert {"confound", "unusable", "unusable_severe"} <= codes(evaluation)
    lost = evaluation.predictions[(voices.label > 70) & (voices.index % 2 == 1)]
    assert len(lost) and lost.score.isna().all() and (lost.note != "").all()


def test_what_a_rater_marked_unusable_is_left_out_and_listed(voices):
    table = rate_first(voices, 6).assign(note="mine")
    marks = {"speaker": ["s01", "s09", "s10"], "label": "", "Status": ["unusable", "Unusable", "undone"]}
    corpus, gone = ws.read(table, ratings=pd.DataFrame(marks)), table.speaker.isin(["s01", "s09"])
    everyone = ws.read(table)
    without = ws.train(ws.read(table[~gone]), **FAST).predict(everyone)
    pd.testing.assert_frame_equal(ws.train(corpus, **FAST).predict(everyone), without)
    assert "s09" not in set(ws.suggest(corpus, 17, "speaker", **FAST).speaker)

    evaluation = ws.evaluate(corpus, curves=False, **FAST)
    found = evaluation.predictions
    assert (results_of(evaluation).scored.speakers, len(results_of(evaluation).unusable.clips)) == (5, 4)
    assert found.score.isna().equals(gone) and set(found.input_note) == {"mine"}
    assert set(found.note[gone]) == {"marked unusable by a rater"}
    tested = ws.evaluate(corpus.select(range(24)), test=ws.read(voices[24:]), curves=False, **FAST)
    assert tested.results.cards[0].counts["speakers"] == 10


def test_four_speakers_cannot_tell_whether_weak_labels_help(voices):
    assert "too few speakers" in evaluate(rate_first(voices, 4)).to_dict()["summary"][1]


def test_labels_that_carry_nothing_are_no_better_than_chance(voices):
    labels = np.random.default_rng(0).permutation(voices.label[::2]).repeat(2)
    evaluation = evaluate(voices.assign(label=labels), alpha=0)
    assert "chance" in codes(evaluation) and "better than chance" in evaluation.to_dict()["summary"][0]


@pytest.mark.parametrize("classes", [(), ("mild", "moderate", "severe")])
def test_a_fold_may_lack_a_class(voices, classes, tmp_path):
    voices["label"] = pd.cut(voices.label, [-1, 40, 75, 100], labels=["mild", "moderate", "severe"]).astype(str)
    voices.loc[voices.label == "severe", "site"] = "C"
    evaluation = evaluate(voices, group="site", classes=classes, curves=True)
    table = evaluation.predictions
    assert list(table)[-5:] == ["p_mild", "p_moderate", "p_severe", "reliability", "note"]
    assert table.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 48, abs=1e-4)
    by_class = (table.prediction == voices.label).groupby(voices.label).mean()
    assert results_of(evaluation).levels["clip"]["uar"].value == pytest.approx(by_class.mean())
    assert evaluation.metrics["r"].known == bool(classes)
    evaluation.save(tmp_path / "report.html")


def test_the_random_share_is_reported_apart_and_the_raters_beside_the_model(voices):
    sheet = voices[::2].head(20)[["speaker", "label"]].assign(rater="A", queue=["random", "suggested"] * 10)
    sheet = pd.concat([sheet, sheet.assign(rater="B")])
    corpus = ws.read(voices.drop(columns="label"), ratings=[sheet])
    evaluation = ws.evaluate(corpus, group="site", curves=False, **FAST)
    found, drawn = evaluation.to_dict(), results_of(evaluation).scored.take(np.arange(0, 20, 2))
    assert found["random_share"]["ratings"] == 10 and "chosen_sample" in codes(evaluation)
    assert found["random_share"]["metrics"]["mae"]["value"] == pytest.approx(np.abs(drawn.score - drawn.rating).mean())
    assert found["raters"]["between"] == pytest.approx(1) and 0.5 < results_of(evaluation).model_as_rater < 1


def test_pvqd_has_confounds_and_its_shuffled_labels_teach_nothing(real_data):
    table = pd.read_csv(real_data / "pvqd" / "clips.csv").groupby("speaker").head(1)
    table["path"] = [str(real_data / "pvqd" / path) for path in table.path]
    audits = results_of(evaluate(table, alpha=0)).audits
    assert {audit.name for audit in audits if audit.found and audit.is_column} == {"site", "age"}
    shuffled = evaluate(table.assign(label=np.random.default_rng(0).permutation(table.label)))
    assert "the model is no better than chance:" in shuffled.to_dict()["summary"][0]


@pytest.mark.parametrize("split", [{"group": "site"}, {}])
def test_every_headline_figure_follows_from_the_table(voices, split):
    voices = rate_first(voices.head(20), 8).assign(label=lambda table: table.label + 25 * (table.site == "A"))
    evaluation = evaluate(voices, per="speaker", cuts=[60], alpha=0, **split)
    table = evaluation.predictions
    assert len(table) == 10 and table.rating.tolist() == pytest.approx(voices.label[::2].tolist(), nan_ok=True)
    table = table.dropna(subset="rating")
    rated, predicted, errors = table.rating >= 60, table.prediction == "60 and over", table.score - table.rating
    expected = {
        "r": table.score.corr(table.rating),
        "rank_correlation": table.score.corr(table.rating, "spearman"),
        "mae": errors.abs().mean(),
        "bias": errors.mean(),
        "uar": reference.balanced_accuracy_score(rated, predicted),
        "accuracy": reference.accuracy_score(rated, predicted),
        "auc": reference.roc_auc_score(rated, table.score),
        "coverage": table.rating.between(table.lower, table.upper).mean(),
        "interval_width": (table.upper - table.lower).mean(),
    }
    assert {name: evaluation.metrics[name].value for name in expected} == pytest.approx(expected)


def test_rows_of_another_voice_are_not_lost_audio(voices):
    voices.loc[1, "task"] = "other voice"
    evaluation = evaluate(voices, group="site", alpha=0)
    assert np.isnan(evaluation.predictions.score[1]) and "unusable" not in codes(evaluation)


def test_small_groups_are_named_and_other_ratings_are_no_confound(voices):
    voices = voices.assign(Breathiness=voices.label + 1, ward=np.where(voices.index < 4, "ICU", "day"))
    found = evaluate(voices, group="site", alpha=0).to_dict()
    assert "Breathiness" not in [audit["name"] for audit in found["audits"]]
    assert found["omitted_groups"] == {"ward": ["ICU"]}


def test_several_dimensions_with_gaps(voices, tmp_path):
    noise = np.random.default_rng(0).uniform(0, 3, 24).repeat(2).round(1)
    table = voices.rename(columns={"label": "severity"}).assign(strain=np.where(voices.index < 40, noise, np.nan))
    corpus = ws.read(table.assign(asthenia=1.0 * (voices.index < 2)), dimensions=["severity", "strain", "asthenia"])
    evaluation = evaluate(corpus, group="site", per="speaker", curves=True)
    found, table = evaluation.to_dict(), evaluation.predictions
    assert [own["speakers"] for own in found["dimensions"].values()] == [24, 20]
    assert found["metrics"] == found["dimensions"]["severity"]["metrics"]
    assert "follow the ratings of severity," in found["summary"][0] and "chance for strain" in found["summary"][0]
    assert "untested_dimension" in codes(evaluation)
    assert not found["separation"]["strain"]["found"]
    assert table.dimension.tolist() == ["severity", "strain"] * 24
    for name, rows in table.groupby("dimension"):
        assert evaluation.dimension(name).metrics["r"].value == pytest.approx(rows.score.corr(rows.rating))
    evaluation.save(tmp_path / "report.html")


def test_whole_recordings_are_one_row_each(voices, tmp_path):
    rows = []
    for speaker, clips in voices.head(20).groupby("speaker"):
        (vowel, rate), (sentence, _) = map(soundfile.read, clips.path)
        pause = np.random.default_rng(0).normal(0, 1e-4, rate)
        soundfile.write(tmp_path / f"{speaker}.wav", np.concatenate([vowel, pause, sentence, pause, sentence]), rate)
        rows.append({**clips.iloc[0][["speaker", "label", "site"]], "path": str(tmp_path / f"{speaker}.wav")})
    evaluation = evaluate(pd.DataFrame(rows), group="site", per="clip")
    results, table = results_of(evaluation), evaluation.predictions
    assert len(evaluation.results.dataset.features.clip) > len(table) == 10
    assert evaluation.metrics["r"].value == pytest.approx(table.score.corr(table.rating))
    assert results.baselines["rules_only"].metrics["r"].value > 0.7
    assert "recording" in [audit.name for audit in results.audits]


def test_models_that_are_scored_together_score_as_they_do_alone(voices):
    fold = fold_of(dataset_of(voices, group="site", cuts=[50]), 0)
    models = [model_of(fold), fit(fold.training, fold.corpus.keep_ratings(np.arange(24) < 8), fold.dataset.config)]
    together = [scores[0].score for scores in fold.score(models)]
    for model, scores in zip(models, together, strict=True):
        assert scores == pytest.approx(model.predict(voices[fold.is_held_out], "speaker").score)
    assert together[0] != pytest.approx(together[1])


@pytest.mark.parametrize(("visits", "sign"), [(None, 0), (["on", "off"], 1), (["off", "on"], -1)])
def test_change_needs_an_order_of_visits(voices, visits, sign):
    speakers = np.arange(24).repeat(2)
    voices = voices.assign(speaker=[f"p{n}" for n in speakers // 2], visit=np.where(speakers % 2, "off", "on"))
    voices["site"] = np.where(speakers < 12, "A", "B")
    evaluation = evaluate(ws.read(voices, visits=visits), group="site", alpha=0)
    change = results_of(evaluation).change
    assert ("unordered_visits" in codes(evaluation)) == (change is None) == (visits is None)
    if change:
        rated = voices.label[2::4].to_numpy() - voices.label[::4].to_numpy()
        assert sorted(change.rated) == pytest.approx(sorted(sign * rated))


def test_a_starting_model_is_tested_as_it_is_adapted_and_against_none(voices, tmp_path):
    start = ws.train(voices.head(24), scale=(0, 100), **FAST)
    local = voices.tail(24).assign(label=lambda table: (table.label / 20 + 2).round(1))  # harsher, on 0 to 10
    options = {"group": "site", "scale": (0, 10)}
    evaluation = evaluate(local, from_model=start, curves=True, **options)
    found = evaluation.to_dict()
    errors = start.predict(local, "speaker").score / 10 - local.label[::2].to_numpy()
    assert found["baselines"]["as_it_is"]["mae"]["value"] == pytest.approx(errors.abs().mean(), abs=1e-5)
    assert found["as_it_is"]["metrics"]["bias"]["value"] == pytest.approx(errors.mean(), abs=1e-5)
    from_nothing = evaluate(local, **options).metrics["mae"].value
    assert found["baselines"]["from_nothing"]["mae"]["value"] == pytest.approx(from_nothing, abs=1e-5)
    assert evaluation.metrics["mae"].value < errors.abs().mean()
    assert "may_have_heard" in codes(evaluation) and "never heard" not in " ".join(found["summary"])
    evaluation.save(tmp_path / "report.html")
