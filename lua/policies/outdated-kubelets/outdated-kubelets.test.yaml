policy: outdated-kubelets.yaml
cases:
  - name: allows three minor versions
    kubernetesVersion: v1.34.1
    objects: &nodes
      - {apiVersion: v1, kind: Node, metadata: {name: ancient}, status: {nodeInfo: {kubeletVersion: v1.24.17}}}
      - {apiVersion: v1, kind: Node, metadata: {name: old}, status: {nodeInfo: {kubeletVersion: v1.31.9-eks-1a2b3c}}}
      - {apiVersion: v1, kind: Node, metadata: {name: recent}, status: {nodeInfo: {kubeletVersion: v1.32.0}}}
      - {apiVersion: v1, kind: Node, metadata: {name: manifest}}
    matches:
      - {name: ancient}
      - {name: old, message: kubelet v1.31.9-eks-1a2b3c supports an API server up to 1.34}

  - name: allows a kubelet before 1.25 only two
    parameters: {target: "1.27"}
    objects: *nodes
    matches:
      - {name: ancient, message: kubelet v1.24.17 supports an API server up to 1.26}
