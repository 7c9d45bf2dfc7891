"""The vessel trees as networkx graphs. Attributes are plain numbers and text, so they export to GraphML as they are."""

import math

import networkx as nx

from napari_retina.metrics.catalogue import CLASSES, SHAPE
from napari_retina.metrics.tables import Tables

EDGE_ATTRIBUTES = ("segment", "vessel_type", "order", "strahler_order", *(metric.name for metric in SHAPE))


def build_graphs(tables: Tables) -> dict[str, nx.DiGraph]:
    """An edge is a segment. It ends at the node with its number; a root's number follows those of all segments."""
    graphs = {kind: nx.DiGraph() for kind in (*CLASSES, *tables.offsets)}
    lines, count = tables.lines, len(tables.lines.counts)
    starts, ends = lines.places[lines.first].tolist(), lines.places[lines.last].tolist()
    rows = list(zip(*(tables.segments[name].tolist() for name in EDGE_ATTRIBUTES)))
    for kind, forest in tables.scene.forests.items():
        graph, offset = graphs[kind], tables.offsets[kind]
        for segment, (parent, daughters) in enumerate(zip(forest.parents.tolist(), forest.daughters), offset):
            source = offset + parent if parent >= 0 else count + segment
            if parent < 0:
                role = "root" if forest.reaches_disc[segment - offset] else "detached root"
                graph.add_node(source, kind=role, row=starts[segment].imag, column=starts[segment].real)
            passage = "crossing" if forest.ends_at_crossing[segment - offset] else "corner"
            role = ("end", passage, "junction")[min(len(daughters), 2)]
            graph.add_node(segment, kind=role, row=ends[segment].imag, column=ends[segment].real)
            known = {k: v for k, v in zip(EDGE_ATTRIBUTES, rows[segment]) if isinstance(v, str) or math.isfinite(v)}
            graph.add_edge(source, segment, **known)
    return graphs
