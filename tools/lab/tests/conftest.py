import json
import os
import subprocess

import pytest


class Program:
    """Runs grouser in a test's folder, and kills what is left running at the end."""

    def __init__(self, folder):
        self.folder, self.children = folder, []

    def spawn(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        env = os.environ | {"XDG_CONFIG_HOME": str(self.folder), "XDG_DATA_HOME": str(self.folder)}
        self.children.append(subprocess.Popen(command, cwd=self.folder, env=env, **pipes))
        return self.children[-1]

    def start(self, arguments, *more):
        return self.spawn(os.environ["GROUSER"], *arguments.split(), *more, "--json")

    def finish(self, child):
        output, errors = child.communicate(timeout=120)
        assert child.returncode == 0, errors
        return json.loads(output)

    def __call__(self, arguments, *more):
        return self.finish(self.start(arguments, *more))


@pytest.fixture
def grouser(tmp_path):
    program = Program(tmp_path)
    yield program
    for child in program.children:
        child.kill()
        child.communicate()
