policy: namespaces-without-pod-security.yaml
cases:
  - name: needs the enforce label
    objects:
      - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}}
      - {apiVersion: v1, kind: Namespace, metadata: {name: agents, labels: {pod-security.kubernetes.io/enforce: privileged}}}
      - {apiVersion: v1, kind: Namespace, metadata: {name: blog, labels: {pod-security.kubernetes.io/warn: restricted}}}
      - {apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
    matches:
      - {name: blog, message: "no Pod Security level is enforced"}

  - name: refuses a wildcard
    parameters: {unlabelledNamespaces: [kube-*]}
    objects: [{apiVersion: v1, kind: Namespace, metadata: {name: any}}]
    error: 'the parameter unlabelledNamespaces must list exact names of namespaces, not kube-*'
