// Usage: node memlab.mjs SNAPSHOT [OUTPUT]. Has memlab load a heap snapshot and find its dominators.
// With OUTPUT, writes each node's id, retained size and dominator's id there as JSON.
import { writeFileSync } from 'node:fs';
import memlab from '@memlab/core';

const [input, output] = process.argv.slice(2);
memlab.config.muteConsole = true;
const snapshot = await memlab.utils.getSnapshotFromFile(input, { buildNodeIdIndex: false });
new memlab.TraceFinder().calculateAllNodesRetainedSizes(snapshot);
if (output) {
  const nodes = [];
  snapshot.nodes.forEach((node) => void nodes.push([node.id, node.retainedSize, node.dominatorNode.id]));
  writeFileSync(output, JSON.stringify(nodes));
}
