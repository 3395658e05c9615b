policy: unavailable-api-services.yaml
cases:
  - name: gives the reason
    objects:
      - &manifest {apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.example.com}}
      - {<<: *manifest, metadata: {name: v1.apps}, status: {conditions: [{type: Available, status: "True", reason: Local}]}}
      - <<: *manifest
        metadata: {name: v1beta1.metrics.k8s.io}
        status: {conditions: [{type: Available, status: "False", reason: MissingEndpoints}]}
    matches:
      - {name: v1beta1.metrics.k8s.io, message: MissingEndpoints}
