"""The completion scripts, in the shells themselves."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from driver import refused, succeed

# Each prints what is offered for the line in its first argument.
BASH = r"""
source ./script
compopt() { if [[ $2 == default ]]; then compgen -f -- "${COMP_WORDS[COMP_CWORD]}"; else compgen -d; fi; }
read -ra COMP_WORDS <<<"${1//=/ = }"
[[ $1 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_isobit
printf '%s\n' "${COMPREPLY[@]}"
"""
FISH = "source ./script; complete -C $argv[1] | cut -f 1"
# zsh completes only in its line editor, so a second one runs on a pseudo-terminal and lists the matches.
ZSH = r"""
zmodload zsh/zpty
cat >setup <<'END'
PS1='' fpath=($PWD/functions $fpath)
autoload compinit && compinit -u -D
compadd() {
  local -a found
  [[ ${@[1,(i)(-|--)]} == *-[OAD]\ * ]] || { builtin compadd -O found "$@"; print -rl -- $found >>offers }
  builtin compadd "$@"
}
finish() { zle complete-word; exit }
zle -N finish && bindkey '^T' finish
print READY
END
mkdir -p functions && cp script functions/_isobit && : >offers
zpty inner zsh -f -i
zpty -w inner 'source setup'
zpty -r inner seen '*READY*'
zpty -w -n inner "$1"$'\x14'
zpty -r inner >/dev/null
cat offers
"""
DRIVERS = {"bash": ["-c", BASH, "bash"], "zsh": ["-f", "-c", ZSH, "zsh"], "fish": ["--no-config", "-c", FISH]}


@pytest.fixture(params=DRIVERS)
def offers(request):
    shell = request.param
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    Path("script").write_bytes(succeed("completion", shell))

    def complete(line):
        environment = {"PATH": os.environ["PATH"], "HOME": os.getcwd(), "TERM": "xterm"}
        result = subprocess.run(
            [shell, *DRIVERS[shell], line], capture_output=True, text=True, timeout=120, env=environment, check=True
        )
        assert result.stderr == ""
        return set(result.stdout.split())

    return complete


def test_every_command_and_option_is_offered(offers):
    listing = succeed("--help").decode().partition("ubcommands:")[2].partition("Examples:")[0]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE)
    assert {"eval", "stats", "completion"} <= set(commands) <= offers("isobit ")
    for command in commands:
        options = re.findall(
            r"^  (?:-\w,)?(--[a-z-]+)", succeed(command, "--help").decode().partition("Examples:")[0], re.MULTILINE
        )
        assert offers(f"isobit {command} --") == set(options), command


def test_values_and_files_are_offered(offers):
    Path("weather.csv").touch()
    assert offers("isobit eval --device c") == {"cpu", "cuda"}
    assert offers("isobit completion z") == {"zsh"}
    assert offers("isobit stats wea") == {"weather.csv"}
    assert offers("isobit eval 1 -o wea") == {"weather.csv"}
    assert offers("isobit stats --skip-lines wea") == set()


def test_an_unknown_shell():
    assert "bash, zsh or fish" in refused("completion", "csh", status=2)


def test_commands_of_two_words(offers):
    Path("photo.png").touch()
    assert {"blur", "unwrap"} <= offers("isobit image ") - {"eval"}
    assert offers("isobit image bl") == {"blur"}
    assert offers("isobit image blur --si") == {"--sigma"}
    assert offers("isobit image motion --si") == set()
    assert offers("isobit image blur pho") == {"photo.png"}
    assert offers("isobit image unwrap --from ") == {"cube", "ball"}
