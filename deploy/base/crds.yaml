# Generated from src/controller/crds.ts by `npx vitest run test/unit/controller/crds --update`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: selections.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: Selection
    plural: selections
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Provisioned
          type: integer
          jsonPath: .status.provisioned
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Matched
          type: integer
          jsonPath: .status.matched
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required:
                - resourceSelectors
              properties:
                resourceSelectors:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - kind
                    properties:
                      group:
                        type: string
                      version:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      labelFilters:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - key
                            - operation
                          properties:
                            key:
                              type: string
                            operation:
                              type: string
                              enum:
                                - Equal
                                - Different
                                - Has
                                - DoesNotHave
                            value:
                              type: string
                      name:
                        type: string
                      selector:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              nullable: true
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                      evaluate:
                        type: string
                      evaluateCEL:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - name
                            - rule
                          properties:
                            name:
                              type: string
                            rule:
                              type: string
                      includeDeletingResources:
                        type: boolean
                      optional:
                        type: boolean
                      health:
                        type: string
                aggregatedSelection:
                  type: string
                onError:
                  type: string
                  enum:
                    - Fail
                    - Skip
                collectResources:
                  type: boolean
                clusters:
                  type: array
                  items:
                    type: string
                clusterSelector:
                  x-kubernetes-preserve-unknown-fields: true
                interval:
                  type: string
                watch:
                  type: boolean
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                clusters:
                  description: How many clusters it runs on, including any that clusterInfo has no
                    room for.
                  type: integer
                provisioned:
                  type: integer
                failed:
                  type: integer
                clusterInfo:
                  description: Failures come first.
                  type: array
                  items:
                    type: object
                    required:
                      - cluster
                      - hash
                      - status
                    properties:
                      cluster:
                        type: object
                        required:
                          - name
                        properties:
                          kind:
                            type: string
                            enum:
                              - SveltosCluster
                              - Cluster
                          namespace:
                            type: string
                          name:
                            type: string
                      hash:
                        type: string
                      status:
                        type: string
                        enum:
                          - Provisioning
                          - Provisioned
                          - Failed
                          - Removing
                          - Removed
                      reason:
                        type: string
                      failureMessage:
                        type: string
                      partial:
                        description: "A script failed on some objects, under onError: Skip."
                        type: boolean
                      matched:
                        description: Absent unless the last run was complete, and of this spec.
                        type: integer
                matched:
                  description: On all clusters. Absent unless every cluster has its own.
                  type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: syncsets.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: SyncSet
    plural: syncsets
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Provisioned
          type: integer
          jsonPath: .status.provisioned
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                resources:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - apiVersion
                      - kind
                      - metadata
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      metadata:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - name
                        properties:
                          name:
                            type: string
                          namespace:
                            x-kubernetes-preserve-unknown-fields: true
                          labels:
                            x-kubernetes-preserve-unknown-fields: true
                          annotations:
                            x-kubernetes-preserve-unknown-fields: true
                patches:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - apiVersion
                      - kind
                      - name
                      - patch
                    properties:
                      apiVersion:
                        type: string
                      kind:
                        type: string
                      name:
                        type: string
                      namespace:
                        type: string
                      patch:
                        type: string
                      patchType:
                        type: string
                        enum:
                          - strategic
                          - merge
                          - json
                          - ""
                      applyMode:
                        type: string
                        enum:
                          - ApplyOnce
                          - AlwaysApply
                secretMappings:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - sourceRef
                      - targetRef
                    properties:
                      sourceRef:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - name
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                      targetRef:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - name
                          - namespace
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                policyRefs:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - name
                      - kind
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                      kind:
                        type: string
                        enum:
                          - ConfigMap
                          - Secret
                resourceApplyMode:
                  type: string
                  enum:
                    - Upsert
                    - Sync
                    - ""
                applyBehavior:
                  type: string
                  enum:
                    - Apply
                    - CreateOnly
                    - CreateOrUpdate
                    - ""
                inventoryPolicy:
                  type: string
                  enum:
                    - AdoptAndKeep
                    - AdoptIfNoInventory
                    - MustMatch
                allowPrune:
                  type: array
                  items:
                    type: string
                    enum:
                      - Namespace
                      - CustomResourceDefinition
                      - PersistentVolumeClaim
                      - PersistentVolume
                      - EmptySet
                when:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                wait:
                  type: boolean
                timeout:
                  type: string
                health:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - kind
                      - script
                    properties:
                      group:
                        type: string
                      kind:
                        type: string
                      script:
                        type: string
                interval:
                  type: string
                allNamespaces:
                  type: boolean
                clusters:
                  type: array
                  items:
                    type: string
                clusterSelector:
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                clusters:
                  description: How many clusters it runs on, including any that clusterInfo has no
                    room for.
                  type: integer
                provisioned:
                  type: integer
                failed:
                  type: integer
                clusterInfo:
                  description: Failures come first.
                  type: array
                  items:
                    type: object
                    required:
                      - cluster
                      - hash
                      - status
                    properties:
                      cluster:
                        type: object
                        required:
                          - name
                        properties:
                          kind:
                            type: string
                            enum:
                              - SveltosCluster
                              - Cluster
                          namespace:
                            type: string
                          name:
                            type: string
                      hash:
                        type: string
                      status:
                        type: string
                        enum:
                          - Provisioning
                          - Provisioned
                          - Failed
                          - Removing
                          - Removed
                      reason:
                        type: string
                      failureMessage:
                        type: string
                      partial:
                        description: "A script failed on some objects, under onError: Skip."
                        type: boolean
                      matched:
                        description: Absent unless the last run was complete, and of this spec.
                        type: integer
                inventory:
                  description: What the set tracks, kept in case Redis loses it.
                  type: array
                  items:
                    type: object
                    required:
                      - clusters
                      - objects
                    properties:
                      clusters:
                        type: array
                        items:
                          type: string
                      objects:
                        type: array
                        items:
                          type: object
                          required:
                            - name
                            - resource
                            - version
                            - kind
                          properties:
                            namespace:
                              type: string
                            name:
                              type: string
                            resource:
                              type: string
                            group:
                              type: string
                            version:
                              type: string
                            kind:
                              type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: actions.moonsieve.dev
spec:
  group: moonsieve.dev
  scope: Cluster
  names:
    kind: Action
    plural: actions
    categories:
      - moonsieve
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Clusters
          type: integer
          jsonPath: .status.clusters
        - name: Provisioned
          type: integer
          jsonPath: .status.provisioned
        - name: Failed
          type: integer
          jsonPath: .status.failed
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          required:
            - spec
          properties:
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              required:
                - actionType
              properties:
                actionType:
                  type: string
                  enum:
                    - Create
                    - Update
                    - Delete
                    - Patch
                kube:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    resource:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    template:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    patch:
                      type: string
                    patchType:
                      type: string
                      enum:
                        - strategic
                        - merge
                        - json
                resourceSelectors:
                  type: array
                  items:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                      - version
                      - kind
                    properties:
                      group:
                        type: string
                      version:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      labelFilters:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - key
                            - operation
                          properties:
                            key:
                              type: string
                            operation:
                              type: string
                              enum:
                                - Equal
                                - Different
                                - Has
                                - DoesNotHave
                            value:
                              type: string
                      name:
                        type: string
                      selector:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties:
                              type: string
                              nullable: true
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                                - key
                                - operator
                              properties:
                                key:
                                  type: string
                                operator:
                                  type: string
                                  enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                values:
                                  type: array
                                  items:
                                    type: string
                      evaluate:
                        type: string
                      evaluateCEL:
                        type: array
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required:
                            - name
                            - rule
                          properties:
                            name:
                              type: string
                            rule:
                              type: string
                      includeDeletingResources:
                        type: boolean
                      optional:
                        type: boolean
                      all:
                        type: boolean
                aggregatedSelection:
                  type: string
                resourcePolicySet:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                    - resourceSelectors
                  properties:
                    resourceSelectors:
                      type: array
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        required:
                          - version
                          - kind
                        properties:
                          group:
                            type: string
                          version:
                            type: string
                          kind:
                            type: string
                          namespace:
                            type: string
                          labelFilters:
                            type: array
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              required:
                                - key
                                - operation
                              properties:
                                key:
                                  type: string
                                operation:
                                  type: string
                                  enum:
                                    - Equal
                                    - Different
                                    - Has
                                    - DoesNotHave
                                value:
                                  type: string
                          namespaceSelector:
                            type: string
                          evaluate:
                            type: string
                          all:
                            type: boolean
                          optional:
                            type: boolean
                          excludeDeleted:
                            type: boolean
                          includeEvents:
                            x-kubernetes-preserve-unknown-fields: true
                          logSource:
                            x-kubernetes-preserve-unknown-fields: true
                          metricSource:
                            x-kubernetes-preserve-unknown-fields: true
                          metricQueries:
                            x-kubernetes-preserve-unknown-fields: true
                    aggregatedSelection:
                      type: string
                transform:
                  type: string
                deleteOptions:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    gracePeriodSeconds:
                      type: integer
                    propagationPolicy:
                      type: string
                      enum:
                        - Background
                        - Foreground
                        - Orphan
                blastRadiusLimit:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    maxCount:
                      type: integer
                    maxPercentage:
                      type: integer
                allNamespaces:
                  type: boolean
                clusters:
                  type: array
                  items:
                    type: string
                clusterSelector:
                  x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      lastTransitionTime:
                        type: string
                clusters:
                  description: How many clusters it runs on, including any that clusterInfo has no
                    room for.
                  type: integer
                provisioned:
                  type: integer
                failed:
                  type: integer
                clusterInfo:
                  description: Failures come first.
                  type: array
                  items:
                    type: object
                    required:
                      - cluster
                      - hash
                      - status
                    properties:
                      cluster:
                        type: object
                        required:
                          - name
                        properties:
                          kind:
                            type: string
                            enum:
                              - SveltosCluster
                              - Cluster
                          namespace:
                            type: string
                          name:
                            type: string
                      hash:
                        type: string
                      status:
                        type: string
                        enum:
                          - Provisioning
                          - Provisioned
                          - Failed
                          - Removing
                          - Removed
                      reason:
                        type: string
                      failureMessage:
                        type: string
                      partial:
                        description: "A script failed on some objects, under onError: Skip."
                        type: boolean
                      matched:
                        description: Absent unless the last run was complete, and of this spec.
                        type: integer
                startedGeneration:
                  description: Set before the Action is submitted. With it, it is never submitted
                    again.
                  type: integer
