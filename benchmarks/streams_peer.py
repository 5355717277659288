"""The plain way: read the stream, parse each message, and replace its graph in an on-disk Oxigraph store."""

import asyncio
import sys

import nats
import pyoxigraph as ox

TYPE, ROOT = ox.NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type"), ox.NamedNode("http://e/Curation")


async def main(url: str, folder: str) -> None:
    store = ox.Store(folder)
    async with await nats.connect(url) as client:
        streams = client.jetstream()
        left = (await streams.stream_info("CURATIONS")).state.messages
        pull = await streams.pull_subscribe("c.>", config=nats.js.api.ConsumerConfig(ack_policy="none"))
        while left:
            for message in await pull.fetch(min(left, 1000)):
                left -= 1
                quads = list(ox.parse(message.data, ox.RdfFormat.TURTLE, rename_blank_nodes=True))
                graph = next(quad.subject for quad in quads if quad.object == ROOT and quad.predicate == TYPE)
                store.remove_graph(graph)
                store.extend([ox.Quad(quad.subject, quad.predicate, quad.object, graph) for quad in quads])
    store.flush()


asyncio.run(main(*sys.argv[1:]))
