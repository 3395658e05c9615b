import { Clusters } from '../kube/clusters.ts';
import { clusterAccessOf, type Flags } from './flags.ts';

/** The caller closes them, and so does an interrupt: credential plugins have a process group of their own. */
export function openClusters(flags: Flags): Clusters {
  const clusters = new Clusters(clusterAccessOf(flags));
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => {
      clusters.close();
      process.kill(process.pid, signal);
    });
  }
  return clusters;
}
