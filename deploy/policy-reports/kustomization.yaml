# The base, with workers that keep each selection's matches as PolicyReports. It does not install the reports' CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
components:
  - component
