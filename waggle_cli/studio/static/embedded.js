// Answering the viewer's questions from the data inside an exported page.

export function embedded(page) {
  const { scene } = page;
  const rows = new Map(page.nodes.map((node) => [node.id, node]));
  const dots = new Map(scene.nodes.map((node) => [node.id, node]));
  const touching = (ids) => scene.edges.filter((edge) => ids.has(edge.source_id) || ids.has(edge.target_id));

  function around(id) {
    const reach = (ids) => new Set([...ids, ...touching(ids).flatMap((edge) => [edge.source_id, edge.target_id])]);
    const ids = reach(reach(new Set([id])));
    return {
      ...scene,
      total: ids.size,
      nodes: scene.nodes.filter((node) => ids.has(node.id)),
      places: scene.places.filter((_, at) => ids.has(scene.nodes[at].id)),
      edges: scene.edges.filter((edge) => ids.has(edge.source_id) && ids.has(edge.target_id)),
    };
  }

  function node({ id }) {
    const neighbours = touching(new Set([id])).map(({ source_id, target_id, relationship }) => {
      const outgoing = source_id === id;
      return { node: dots.get(outgoing ? target_id : source_id), relationship, outgoing };
    });
    return { node: rows.get(id), neighbours, edge_count: neighbours.length };
  }

  function find({ text }) {
    const holds = (row) => [row.label, row.content, ...row.tags].join("\n").toLowerCase().includes(text.toLowerCase());
    return page.nodes.filter(holds).slice(0, 50);
  }

  function talks() {
    const groups = Map.groupBy(page.turns, (turn) => JSON.stringify([turn.project, turn.session_id]));
    const talk = (turns) => ({ ...turns[0], turn_count: turns.length, last_at: turns.at(-1).observed_at });
    return [...groups.values()].map(talk).reverse();
  }

  function talk({ project, session_id }) {
    const turns = page.turns.filter((turn) => turn.project === project && turn.session_id === session_id);
    return { turns: turns.sort((a, b) => a.turn_index - b.turn_index), earlier: null, later: null };
  }

  const answers = {
    scene: ({ look }) => (look.focus ? around(look.focus) : scene),
    census: () => page.census,
    save_places: () => null,
    node,
    find,
    talks,
    talk,
  };
  return async (action, given = {}) => answers[action](given);
}
