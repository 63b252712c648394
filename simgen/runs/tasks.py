"""A run's work, in pieces that any process can do, and each shard's share of them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from simgen.config import Config
from simgen.errors import SimgenError
from simgen.plan import ScenePlan
from simgen.recorder import take_blocks
from simgen.runs.identity import Identity
from simgen.seeds import draw_seed
from simgen.takes import Take


class RunError(SimgenError):
    """A fault that every scene would meet, so that no other is tried."""


@dataclass(frozen=True, eq=False)
class Job:
    """What a process needs to know to join a run."""

    config: Config
    out: Path
    identity: Identity


class Block(NamedTuple):
    """Frames that are rendered at once."""

    take: Take
    indices: range
    """In their video."""
    numbers: range
    """In their scene."""


@dataclass(frozen=True)
class Task:
    """Every `step`th block of a scene's frames, from the block `first`."""

    scene: int
    first: int = 0
    step: int = 1

    def blocks(self, config: Config, plan: ScenePlan) -> list[Block]:
        blocks, count = [], 0
        for take in plan.takes:
            for indices in take_blocks(config, plan, take):
                blocks.append(Block(take, indices, range(count, count + len(indices))))
                count += len(indices)
        return blocks[self.first :: self.step]


@dataclass(frozen=True)
class Shard:
    index: int
    """From 0."""
    count: int

    @classmethod
    def parse(cls, shard: str | tuple[int, int]) -> "Shard":
        """N/N is the same as 0/N, so that a job array may count from 0 or from 1."""
        text = shard if isinstance(shard, str) else "/".join(map(str, shard))
        match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", text)
        if not match or int(match[2]) == 0 or int(match[1]) > int(match[2]):
            raise SimgenError(
                f"--shard takes I/N, such as 2/8, with I from 0 to N-1 or from 1 to N, not {text!r}"
            )
        return cls(int(match[1]) % int(match[2]), int(match[2]))

    def tasks(self, scenes: int) -> list[Task]:
        """Whole scenes, unless there are fewer than shards."""
        if scenes < self.count:
            first, scene = divmod(self.index, scenes)
            return [Task(scene, first, len(range(scene, self.count, scenes)))]
        # Layouts take turns, so dealing scenes out evenly could give one shard all the clutter.
        dealt = (
            start + (self.index + draw_seed(0, "shard", start)) % self.count
            for start in range(0, scenes, self.count)
        )
        return [Task(scene) for scene in dealt if scene < scenes]


def plan_tasks(scenes: int, shard: Shard | None, done: set[int]) -> list[Task]:
    tasks = shard.tasks(scenes) if shard else map(Task, range(scenes))
    return [task for task in tasks if task.scene not in done]
