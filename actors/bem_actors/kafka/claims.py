"""Which group a partition's state belongs to, and which topics that group's offsets count in."""

from contextlib import suppress
from typing import Self

from kafka import KafkaAdminClient
from kafka.errors import GroupAuthorizationFailedError, GroupIdNotFoundError
from pydantic import BaseModel, ValidationError

from bem.errors import BemError
from bem_actors.settings import Settings


class Claim(BaseModel):
    """A lane commits one for each of its partitions, with the first offsets of an epoch."""

    group: str
    topic_ids: dict[str, str] = {}
    generations: dict[str, int] = {}
    """How often each input topic has been made again."""

    @classmethod
    def parse(cls, value: bytes | None) -> Self | None:
        with suppress(ValidationError):
            return cls.model_validate_json(value or b"")
        return None

    def remade(self, topic_ids: dict[str, str]) -> list[str]:
        """The topics that are no longer those of this claim."""
        return [
            name for name, topic_id in topic_ids.items() if self.topic_ids.get(name, topic_id) != topic_id
        ]

    def renewed(self, group: str, topic_ids: dict[str, str]) -> Claim:
        later = {name: self.generations.get(name, 0) + 1 for name in self.remade(topic_ids)}
        return Claim(group=group, topic_ids=topic_ids, generations=self.generations | later)


def refuse_other_group(admin: KafkaAdminClient, settings: Settings, claim: Claim | None) -> None:
    """Two groups would overwrite each other's state. One that Kafka no longer knows has given it up."""
    if claim is None or claim.group == settings.group:
        return
    with suppress(GroupAuthorizationFailedError):
        try:
            if not admin.list_group_offsets({claim.group: None})[claim.group]:
                return
        except GroupIdNotFoundError:
            return
    raise BemError(
        f"The topics {settings.topic_prefix}.* belong to the group {claim.group}, whose state the group "
        f"{settings.group} would overwrite. Give this service a topic_prefix of its own. To hand the topics "
        f"over, stop the other service and delete the consumer group {claim.group}."
    )
