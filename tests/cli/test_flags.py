import pytest

from weakspeech.cli.flags import as_flags


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("Leave `cuts=` out.", "Leave --cuts out."),
        ("as in `cuts=[30, 60]`", "as in --cuts 30,60"),
        ('Give `rated_per="speaker"` or `balanced=True`', "Give --rated-per speaker or --balanced"),
        ('`columns={"label": "Overall severity"}`', '--column "label=Overall severity"'),
        ('`pattern="{speaker}_*.wav"`', '--pattern "{speaker}_*.wav"'),
        ("`scale=LOW,HIGH`", "--scale LOW,HIGH"),
        ('`weakspeech check` lists "scale=3".', '`weakspeech check` lists "scale=3".'),
    ],
)
def test_options_are_spelt_as_the_command_spells_them(python, command):
    assert as_flags(python) == command
