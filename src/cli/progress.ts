import { showProgress } from './terminal.ts';

/** The line that `select` and `query` show while they read, such as `12 of 50 clusters, 8400 objects read`. */
export class ReadProgress {
  #objects = 0;
  #clusters = 0;
  #clustersDone = 0;

  /** This is an `onProgress` for the engine. */
  readonly addObjects = (count: number): void => {
    this.#objects += count;
    showProgress(this.#describe());
  };

  startClusters(count: number): void {
    this.#clusters = count;
    showProgress(this.#describe(), { atOnce: true });
  }

  /** A cluster that failed is done too. It is shown at once, because the next may take minutes. */
  finishCluster(): void {
    this.#clustersDone++;
    showProgress(this.#describe(), { atOnce: true });
  }

  #describe(): string {
    const clusters = this.#clusters > 1 ? `${this.#clustersDone} of ${this.#clusters} clusters, ` : '';
    return `${clusters}${this.#objects} objects read`;
  }
}
