"""Layers that put a header in front whose fields must agree with each other."""

from ...rng import Rng
from ...template import fill
from .layer import Layer, LayerFamily

_OPTIONS = """
// Options are pairs of id and value, in rising order of id. Id 0 ends the list.
Reader read_options(Reader in) {
    int window = 0, streams = 1, previous = 0;
    while (int id = in.u8()) {
        require(id > previous);
        previous = id;
        int value = in.u8();
        if (id == $window_id) window = value;
        if (id == $streams_id) streams = value;
    }
    require(window > streams && streams > 1 && window * streams == $capacity);
    return in;
}
"""

_VERSIONS = """
// The sender offers a range of versions and its features. The newest shared version is used.
Reader negotiate(Reader in) {
    int oldest = in.u8(), newest = in.u8(), features = in.u8();
    int version = newest < $supported ? newest : $supported;
    require(oldest >= $minimum && oldest <= version && newest - oldest == $spread);
    require((features & $needed) == $needed && features >> 4 == version);
    return in;
}
"""


def _options(rng: Rng) -> Layer:
    window_id, streams_id = rng.sample(range(1, 20), 2)
    window, streams = rng.choice((11, 13, 17, 19)), rng.choice((3, 5, 7))
    options = sorted([(window_id, window), (streams_id, streams)])
    header = bytes([*options[0], *options[1], 0])
    source = fill(_OPTIONS, window_id=window_id, streams_id=streams_id, capacity=window * streams)
    return Layer("read_options", source, lambda payload: header + payload)


def _versions(rng: Rng) -> Layer:
    minimum, spread, needed = rng.between(2, 6), rng.between(3, 6), rng.between(1, 15)
    supported = minimum + rng.between(1, 2)
    header = bytes([minimum, minimum + spread, supported << 4 | needed])
    source = fill(_VERSIONS, minimum=minimum, supported=supported, spread=spread, needed=needed)
    return Layer("negotiate", source, lambda payload: header + payload)


HANDSHAKES: LayerFamily = (_options, _versions)
