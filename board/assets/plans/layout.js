// Places a plan's tasks in columns, from left to right. Tasks are numbered from 0.
import * as dag from "../vendor/d3-dag.js";
import { NODE } from "./geometry.js";

/** @import { Edge, Layout, Point } from "./geometry.js" */

const GAP = { across: 14, along: 48, groups: 28 };
/** A group up to this size gets the slower steps that draw it best. */
const SMALL = 60;
/** An edge takes a place in each column that it crosses. With more places than this, long edges are not routed. */
const ROUTING_BUDGET = 2000;
/** Unconnected groups are laid side by side up to about this width. */
const SHELF = 4 * (NODE.width + GAP.along);

/**
 * Each task's column: the length of the longest chain that leads to it.
 * @param {number} count
 * @param {Edge[]} edges
 */
function columns(count, edges) {
  const column = new Int32Array(count);
  const waits = new Int32Array(count);
  const next = Map.groupBy(edges, ([from]) => from);
  for (const [, to] of edges) waits[to]++;
  const order = [...waits.keys()].filter((task) => waits[task] === 0);
  for (const task of order) {
    for (const [, to] of next.get(task) ?? []) {
      column[to] = Math.max(column[to], column[task] + 1);
      if (--waits[to] === 0) order.push(to);
    }
  }
  return column;
}

/**
 * @param {number} count
 * @param {Edge[]} edges
 * @returns {Layout}
 */
export function layOut(count, edges) {
  const column = columns(count, edges);
  /** @param {Edge} edge */
  const length = ([from, to]) => column[to] - column[from];
  const crowded = edges.reduce((places, edge) => places + length(edge) - 1, 0) > ROUTING_BUDGET;

  /** @type {import("d3-dag").MutGraph<number, number>} */
  const whole = dag.graph();
  const nodes = Array.from({ length: count }, (_, task) => whole.node(task));
  for (const [index, edge] of edges.entries()) {
    if (!crowded || length(edge) === 1) whole.link(nodes[edge[0]], nodes[edge[1]], index);
  }

  /**
   * The library's own would choose other columns where it is not told of the long edges.
   * @type {import("d3-dag").Layering<number, number>}
   */
  const layering = (group) => {
    for (const node of group.nodes()) node.y = column[node.data];
    return Math.max(...Array.from(group.nodes(), (node) => node.y));
  };

  /** @type {Layout} */
  const layout = { width: 0, height: 0, places: [], bends: edges.map(() => []) };
  // Without its long edges the graph falls into more groups than it has, which must keep to the same columns.
  const groups = crowded ? [whole] : [...whole.split()].sort((a, b) => b.nnodes() - a.nnodes());
  let [left, top] = [0, 0];
  for (const group of groups) {
    const small = group.nnodes() <= SMALL && group.nlinks() <= 2 * SMALL && count <= 5 * SMALL;
    // The library lays out downwards, so its x is our y.
    const size = dag
      .sugiyama()
      .layering(layering)
      .decross(small ? dag.decrossTwoLayer() : dag.decrossDfs())
      .coord(small ? dag.coordSimplex() : dag.coordCenter())
      .nodeSize([NODE.height, NODE.width])
      .gap([GAP.across, GAP.along])(group);
    if (left > 0 && left + size.height > Math.max(SHELF, layout.width)) [left, top] = [0, layout.height + GAP.groups];
    /** @type {(point: number[]) => Point} */
    const place = ([y, x]) => [left + x - NODE.width / 2, top + y - NODE.height / 2];
    for (const node of group.nodes()) layout.places[node.data] = place([node.x, node.y]);
    for (const link of group.links()) layout.bends[link.data] = link.points.slice(1, -1).map(place);
    layout.width = Math.max(layout.width, left + size.height);
    layout.height = Math.max(layout.height, top + size.width);
    left += size.height + GAP.along;
  }
  return layout;
}
