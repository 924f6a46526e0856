"""Ray soon kills an actor that has been replaced. Until then, Kafka must refuse its work."""

import pytest
from kafka.errors import KafkaError
from kafka.structs import ConsumerGroupMetadata

from bem_actors.actors.sink import SinkActor
from bem_actors.kafka.topics import ensure_topics
from bem_actors.lane.batch import OutputRecord
from tests.support import read


def test_a_sink_that_wakes_after_its_replacement_publishes_nothing(settings):
    ensure_topics(settings)
    topic, group = settings.topics.detections, ConsumerGroupMetadata(settings.group)

    def commit(sink, number, text):
        sink.commit(range(number, number + 1), {}, group, [OutputRecord(topic, b"gate", b'"%b"' % text)])

    old, new = SinkActor(settings, settings.group), SinkActor(settings, settings.group)
    old.begin()
    commit(old, 0, b"before")
    new.begin()
    with pytest.raises(KafkaError):
        commit(old, 1, b"stale")
    commit(new, 0, b"after")
    for sink in (old, new):
        sink.close()
    assert read(settings, topic, 2) == ["before", "after"]
