import selectors
import socket

from gaugelet.sensors.encoders import JointSettings
from gaugelet.sensors.node import NodeSettings
from gaugelet.station.link import Link
from tests.support.nodes import TURN, frames


def test_a_node_on_tcp_is_never_written_to_and_is_reopened_after_silence():
    with socket.create_server(("127.0.0.1", 0)) as server, selectors.DefaultSelector() as selector:
        server.settimeout(10)
        place = {"host": "127.0.0.1", "port": server.getsockname()[1]}
        link = Link(
            "node",
            NodeSettings(driver="node", joints=[JointSettings(despike=False)], **place),
            selector,
        )

        def polled(now):
            return link.on_ready(selector.select(10)[0][0].fileobj, now, 0.0)

        for now, sent in zip((0, 10), frames([TURN // 4] * 3)[::2], strict=True):
            link.tick(now)
            polled(now)
            assert link.health().problem == "no frame yet"
            with server.accept()[0] as node:
                node.sendall(sent)
                assert polled(now)[0].values.tolist() == [[90]]
                link.tick(now + 4)
                assert link.health().problem == ""
                link.tick(now + 6)
                assert "silent for 5 s" in link.health().problem
                assert node.recv(1) == b""
        assert (link.health().frames, link.health().lost_frames) == (2, 1)
