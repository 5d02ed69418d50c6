"""Time every command, as a whole process and as a Python call, from an empty cache (cold) and a full one (warm).

    python benchmarks/commands.py [CASE ...] [--data FOLDER] [--times 10] [--commands train,predict] [--modes cold,warm]

The case `generated` needs no data. The others read public corpora from FOLDER: `visits`, `words`, `unprompted` and
`dimensions`. `start` times the commands that do next to nothing, and one visit beside the import of Whisper from
transformers. `review` has its own benchmark, review_latency.py.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from math import ceil
from pathlib import Path

import pandas as pd
import soundfile

import weakspeech as ws
from weakspeech.synthesis import write_corpus

DIMENSIONS = ["severity", "roughness", "breathiness", "strain", "pitch", "loudness"]
MODES = ["cold", "warm", "python-cold", "python-warm"]
VISIT_S = 30


def run_process(command, folder):
    """The seconds and the peak memory in GB of one whole process."""
    start = time.perf_counter()
    with (folder / "log.txt").open("w") as log:
        _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log).pid, 0)
    if status:
        sys.exit((folder / "log.txt").read_text())
    return time.perf_counter() - start, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def run_command(*arguments, folder):
    return run_process([sys.executable, "-m", "weakspeech", *map(str, arguments)], folder)


def empty_the_cache(folder):
    os.environ["WEAKSPEECH_CACHE"] = tempfile.mkdtemp(dir=folder)


def read_clips(manifest):
    clips = pd.read_csv(manifest, dtype={"speaker": str})
    return clips.assign(path=[str(manifest.parent / path) for path in clips.path])


def case_clips(case, data, folder):
    """The manifest of a case at its usual size."""
    if case == "generated":
        return read_clips(write_corpus(folder / "generated", speakers=120, rated=40))
    if case == "words":  # these have no ratings, so each speaker's number stands for one
        clips = read_clips(data / "digits" / "clips.csv")
        return clips.assign(label=10 * pd.factorize(clips.speaker)[0])
    if case == "unprompted":
        return read_clips(data / "speechocean" / "clips.csv")[["path", "speaker", "label"]]
    clips = read_clips(data / "pvqd" / "clips.csv")
    if case == "visits":
        return clips[["path", "speaker", "label"]].drop_duplicates("path")
    return clips[["path", "start", "end", "speaker", "task", "text"]].merge(pd.read_csv(data / "pvqd" / "scales.csv"))


def resized(clips, times, folder):
    """A share of the speakers, or copies of them all at other levels, which the cache takes for new recordings."""
    copies = [clips]
    for copy in range(1, ceil(times)):
        paths = {path: str(folder / f"{copy}_{number}.flac") for number, path in enumerate(clips.path.unique())}
        for path, new in paths.items():
            samples, rate = soundfile.read(path)
            soundfile.write(new, samples * 0.98**copy, rate)
        copies.append(clips.assign(path=clips.path.map(paths), speaker=clips.speaker + f"_copy{copy}"))
    everything = pd.concat(copies)
    speakers = everything.speaker.unique()[: round(times * clips.speaker.nunique())]
    return everything[everything.speaker.isin(speakers)]


def commands_on(clips, folder):
    """Each command's arguments, and its Python call."""
    rated, unrated, model = folder / "rated.csv", folder / "unrated.csv", folder / "model.wss"
    clips.to_csv(rated, index=False)
    clips.drop(columns=["label", *DIMENSIONS], errors="ignore").to_csv(unrated, index=False)
    options = {} if "label" in clips else {"dimensions": DIMENSIONS}
    data = [rated, "--dimensions", ",".join(DIMENSIONS)] if options else [rated]
    return {
        "check": (["check", *data], lambda: ws.check(ws.read(rated, **options))),
        "segment": (["segment", unrated, "-o", "stretches.csv"], lambda: ws.segment(ws.read(unrated))),
        "measure": (["measure", unrated], lambda: ws.measure(ws.read(unrated))),
        "words": (["measure", unrated, "--per", "word"], lambda: ws.measure(ws.read(unrated), per="word")),
        "train": (["train", *data, "-o", model], lambda: ws.train(ws.read(rated, **options))),
        "predict": (["predict", model, unrated], lambda: ws.load(model).predict(ws.read(unrated))),
        "info": (["info", model], lambda: str(ws.load(model))),
        "label": (["label", *data], lambda: ws.label(ws.read(rated, **options))),
        "suggest": (["suggest", unrated, "-n", 5], lambda: ws.suggest(ws.read(unrated), 5)),
        "evaluate": (["evaluate", *data, "-o", "report.html"], lambda: ws.evaluate(ws.read(rated, **options))),
    }


def time_command(arguments, call, modes, folder):
    seconds, is_warm = {}, False
    for mode in modes:
        if mode.endswith("cold"):
            empty_the_cache(folder)
        elif not is_warm:
            run_command(*arguments, folder=folder)
        start = time.perf_counter()
        call() if mode.startswith("python") else run_command(*arguments, folder=folder)
        seconds[mode], is_warm = time.perf_counter() - start, True
    return seconds


def time_case(case, options, folder):
    clips = resized(case_clips(case, options.data, folder), options.times, folder)
    commands, modes = commands_on(clips, folder), options.modes.split(",")
    names = options.commands.split(",") if options.commands else list(commands)
    print(f"\n{case}: {len(clips)} rows of {clips.speaker.nunique()} speakers, in seconds")
    print("| Command |", " | ".join(modes), "|\n|---|" + "---|" * len(modes), flush=True)
    for name in sorted(names, key=list(commands).index):
        if name in ("predict", "info") and not (folder / "model.wss").exists():
            run_command(*commands["train"][0], folder=folder)
        seconds = time_command(*commands[name], modes, folder)
        print(f"| `{name}` |", " | ".join(f"{value:.1f}" for value in seconds.values()), "|", flush=True)


def time_start(options, folder):
    """The best of three runs of each, since one so short varies much."""
    importing = [sys.executable, "-c", "from transformers import WhisperForConditionalGeneration"]
    print(f"importing Whisper from transformers: {min(run_process(importing, folder)[0] for _ in range(3)):.2f} s")
    commands = ["--help", "cache"]
    if options.data:
        samples, rate = soundfile.read(read_clips(options.data / "pvqd" / "clips.csv").path[0])
        soundfile.write(folder / "visit.wav", samples[: VISIT_S * rate], rate)
        commands += [f"predict {options.model} visit.wav", "measure visit.wav --encoder none"]
    for command in commands:
        times = []
        for _ in range(3):
            empty_the_cache(folder)
            times.append(run_command(*command.split(), folder=folder)[0])
        print(f"{command}: {min(times):.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=["start", "generated"])
    parser.add_argument("--data", type=os.path.abspath, default=os.environ.get("WEAKSPEECH_DATA"))
    parser.add_argument("--times", type=float, default=1, help="the size, as a multiple of the corpus's own")
    parser.add_argument("--commands", help="all by default; `words` is measure --per word")
    parser.add_argument("--modes", default="cold,warm,python-warm", help=f"any of {','.join(MODES)}")
    parser.add_argument("--model", default="voice", help="for the case `start`")
    options = parser.parse_args()
    options.data = options.data and Path(options.data)
    needs_data = {"visits", "words", "unprompted", "dimensions"}
    if unknown := set(options.cases) - needs_data - {"start", "generated"} or set(options.modes.split(",")) - set(
        MODES
    ):
        parser.error(f"There is no case or mode {unknown.pop()}.")
    if needs_data & set(options.cases) and not options.data:
        parser.error("Give --data.")
    logging.getLogger("weakspeech").setLevel(logging.ERROR)
    for case in options.cases:
        with tempfile.TemporaryDirectory() as name:
            empty_the_cache(Path(name))
            time_start(options, Path(name)) if case == "start" else time_case(case, options, Path(name))


if __name__ == "__main__":
    main()
