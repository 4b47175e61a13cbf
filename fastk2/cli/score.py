"""Score a graph on a table."""

from argparse import ArgumentParser, Namespace

import fastk2
from fastk2.cli import flags
from fastk2.cli.terminal import print_json, say


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_engine(parser)
    flags.add_data(parser)
    parser.add_argument("graph", metavar="GRAPH", help="a graph or network file, or edges such as 'a->b,c->d'")


def run(chosen: Namespace) -> None:
    data = flags.read_data(chosen)
    dag, scorer = flags.read_graph(chosen.graph, data), fastk2.Scorer(data, **flags.engine_options(chosen))
    total, families = scorer.graph(dag), [scorer.local(name, dag.parents(name)) for name in dag.nodes]
    if chosen.json:
        criterion = str(scorer.score)
        print_json(
            {"nodes": dag.nodes, "edges": dag.edges, "score": total, "criterion": criterion, "families": families}
        )
        return
    say(f"Score ({scorer.score}): {total:,.3f}", "")
    for name, score in zip(dag.nodes, families, strict=True):
        parents = ", ".join(map(str, dag.parents(name)))
        say(f"{score:18,.3f}  {name}" + (f" ← {parents}" if parents else ""))
