apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker
---
# What policies may read on the cluster `in-cluster`: the kinds that the bundled ones select or look up, and no Secrets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: moonsieve-reader
rules:
  - apiGroups: [""]
    resources:
      - configmaps
      - namespaces
      - nodes
      - persistentvolumeclaims
      - persistentvolumes
      - pods
      - podtemplates
      - replicationcontrollers
      - resourcequotas
      - serviceaccounts
      - services
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingadmissionpolicies
      - mutatingadmissionpolicybindings
      - mutatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
      - validatingwebhookconfigurations
    verbs: [list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: [certificates.k8s.io]
    resources: [certificatesigningrequests]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [list, watch]
  - apiGroups: [extensions]
    resources: [daemonsets, deployments, ingresses, networkpolicies, podsecuritypolicies, replicasets]
    verbs: [list, watch]
  - apiGroups: [flowcontrol.apiserver.k8s.io]
    resources: [flowschemas, prioritylevelconfigurations]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses, ingresses, ipaddresses, networkpolicies, servicecidrs]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets, podsecuritypolicies]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments, volumeattributesclasses]
    verbs: [list, watch]
  - apiGroups: [storagemigration.k8s.io]
    resources: [storageversionmigrations]
    verbs: [list, watch]
  # The pack unused reads these custom resources, where they are installed, to find what they refer to.
  - apiGroups: [acme.cert-manager.io]
    resources: [challenges, orders]
    verbs: [list, watch]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [list, watch]
  - apiGroups: [argocd-image-updater.argoproj.io]
    resources: [imageupdaters]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources:
      - analysisruns
      - analysistemplates
      - applications
      - applicationsets
      - appprojects
      - argocdexports
      - argocds
      - clusteranalysistemplates
      - clusterworkflowtemplates
      - cronworkflows
      - eventbus
      - eventsources
      - experiments
      - notificationsconfigurations
      - rolloutmanagers
      - rollouts
      - sensors
      - workfloweventbindings
      - workflows
      - workflowtemplates
    verbs: [list, watch]
  - apiGroups: [build.openshift.io]
    resources: [buildconfigs, builds]
    verbs: [list, watch]
  - apiGroups: [cdi.kubevirt.io]
    resources: [datasources, datavolumes]
    verbs: [list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificaterequests, certificates, clusterissuers, issuers]
    verbs: [list, watch]
  - apiGroups: [extensions.istio.io]
    resources: [trafficextensions, wasmplugins]
    verbs: [list, watch]
  - apiGroups: [external-secrets.io]
    resources:
      - clusterexternalsecrets
      - clusterpushsecrets
      - clustersecretstores
      - externalsecrets
      - pushsecrets
      - secretstores
    verbs: [list, watch]
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxinstances, resourcesetinputproviders, resourcesets]
    verbs: [list, watch]
  - apiGroups: [gateway.envoyproxy.io]
    resources:
      - backends
      - backendtrafficpolicies
      - clienttrafficpolicies
      - envoyextensionpolicies
      - envoypatchpolicies
      - envoyproxies
      - httproutefilters
      - securitypolicies
    verbs: [list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [backendtlspolicies, gatewayclasses, gateways, grpcroutes, httproutes, listenersets, referencegrants]
    verbs: [list, watch]
  - apiGroups: [gateway.networking.x-k8s.io]
    resources: [xbackends, xlistenersets, xmeshes]
    verbs: [list, watch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [list, watch]
  - apiGroups: [image.toolkit.fluxcd.io]
    resources: [imagerepositories, imageupdateautomations]
    verbs: [list, watch]
  - apiGroups: [install.istio.io]
    resources: [istiooperators]
    verbs: [list, watch]
  - apiGroups: [keda.sh]
    resources: [clustertriggerauthentications, scaledjobs, triggerauthentications]
    verbs: [list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances, virtualmachines]
    verbs: [list, watch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [list, watch]
  - apiGroups: [kyverno.io]
    resources: [clusterpolicies, policies]
    verbs: [list, watch]
  - apiGroups: [longhorn.io]
    resources: [backuptargets]
    verbs: [list, watch]
  - apiGroups: [metallb.io]
    resources: [bgppeers]
    verbs: [list, watch]
  - apiGroups: [monitoring.coreos.com]
    resources:
      - alertmanagerconfigs
      - alertmanagers
      - podmonitors
      - probes
      - prometheusagents
      - prometheuses
      - scrapeconfigs
      - servicemonitors
      - thanosrulers
    verbs: [list, watch]
  - apiGroups: [moonsieve.dev]
    resources: [syncsets]
    verbs: [list, watch]
  - apiGroups: [networking.istio.io]
    resources: [destinationrules, envoyfilters, gateways, serviceentries, sidecars, workloadentries, workloadgroups]
    verbs: [list, watch]
  - apiGroups: [notification.toolkit.fluxcd.io]
    resources: [providers, receivers]
    verbs: [list, watch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [projectcontour.io]
    resources: [httpproxies]
    verbs: [list, watch]
  - apiGroups: [promoter.argoproj.io]
    resources: [clusterscmproviders, scmproviders, webrequestcommitstatuses]
    verbs: [list, watch]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    verbs: [list, watch]
  - apiGroups: [sailoperator.io]
    resources: [istiocnis, istiorevisions, istios, ztunnels]
    verbs: [list, watch]
  - apiGroups: [security.istio.io]
    resources: [authorizationpolicies]
    verbs: [list, watch]
  - apiGroups: [serving.knative.dev]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses, volumesnapshots]
    verbs: [list, watch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [list, watch]
  - apiGroups: [tekton.dev]
    resources: [customruns, pipelineruns, pipelines, stepactions, taskruns, tasks, verificationpolicies]
    verbs: [list, watch]
  - apiGroups: [traefik.io]
    resources: [ingressroutes, ingressroutetcps, middlewares, serverstransports, tlsoptions, tlsstores]
    verbs: [list, watch]
  - apiGroups: [triggers.tekton.dev]
    resources: [clustertriggerbindings, eventlisteners, triggerbindings, triggers, triggertemplates]
    verbs: [list, watch]
  - apiGroups: [trust-manager.io]
    resources: [clusterbundles]
    verbs: [list, watch]
  - apiGroups: [trust.cert-manager.io]
    resources: [bundles]
    verbs: [list, watch]
  - apiGroups: [velero.io]
    resources: [backupstoragelocations, volumesnapshotlocations]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: moonsieve-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: moonsieve-reader}
subjects:
  - {kind: ServiceAccount, namespace: moonsieve, name: worker}
---
# Bound nowhere. Give it to the workers with a RoleBinding in each namespace that holds managed clusters.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: moonsieve-kubeconfig-reader
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [lib.projectsveltos.io]
    resources: [sveltosclusters]
    verbs: [get]
