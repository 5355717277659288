"""The match stage."""

from stook.proto.v1 import runs_pb2 as pb
from stook.runs.outputs import transformed_layer


class MatcherService:
    def match(self, task: pb.Task) -> pb.Matched:
        """A source without match rules publishes its transformed layer as it is: the same artifacts, uncopied."""
        return pb.Matched(layer=transformed_layer(task.state))
