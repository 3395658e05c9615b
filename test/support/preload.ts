// The Kubernetes client takes a second to load, and is otherwise loaded during a process's first request. There it would
// use up the short deadline or job lock of whichever test came first.
import '@kubernetes/client-node';
