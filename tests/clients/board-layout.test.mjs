// The graph's layout, which needs no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { NODE } from "../../board/assets/plans/geometry.js";
import { layOut } from "../../board/assets/plans/layout.js";
import { dependenciesOf, SHAPES } from "./board-scenes.mjs";

for (const shape of Object.keys(SHAPES)) {
  test(`every arrow leads to the right, and no task covers another: ${shape}`, () => {
    for (const count of [1, 40, 200, 2000]) {
      const edges = Array.from({ length: count }, (_, to) =>
        dependenciesOf(shape, to).map((from) => [from, to]),
      ).flat();
      const { places, width, height } = layOut(count, edges);
      for (const [from, to] of edges)
        assert.ok(places[from][0] + NODE.width < places[to][0], `${from} to ${to} of ${count}`);
      for (const [index, [x, y]] of places.entries()) {
        assert.ok(x > -1 && y > -1 && x + NODE.width < width + 1 && y + NODE.height < height + 1);
        const first = places.findIndex(
          ([left, top]) => Math.abs(left - x) < NODE.width && Math.abs(top - y) < NODE.height,
        );
        assert.equal(first, index);
      }
      assert.equal(places.length, count);
    }
  });
}
