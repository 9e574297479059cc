---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: virtualclusters.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: VirtualCluster
    listKind: VirtualClusterList
    plural: virtualclusters
    shortNames:
    - tvc
    singular: virtualcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Kubernetes
      type: string
    - jsonPath: .status.endpoint
      name: Endpoint
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: VirtualCluster is a tenant's own control plane. With workloads,
          its pods run on the hub's nodes.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: VirtualClusterSpec has a default for each immutable field
              but workloads, so that none can appear or vanish.
            properties:
              clusterDomain:
                default: cluster.local
                description: clusterDomain ends the names of the cluster's Services.
                  It is immutable.
                maxLength: 200
                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$
                type: string
                x-kubernetes-validations:
                - message: clusterDomain is immutable
                  rule: self == oldSelf
              clusterVersionName:
                description: clusterVersionName names the ClusterVersion that the
                  cluster starts with. It is immutable.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: clusterVersionName is immutable; to upgrade, set upgradeTo
                  rule: self == oldSelf
              pkiExpireDays:
                default: 365
                description: pkiExpireDays is how long certificates last. They are
                  renewed after two thirds of it, or when it changes.
                format: int32
                maximum: 3650
                minimum: 1
                type: integer
              serviceCIDR:
                default: 10.96.0.0/16
                description: serviceCIDR is an IPv4 range, from /12 to /28, for the
                  cluster's Services. It is immutable.
                maxLength: 18
                type: string
                x-kubernetes-validations:
                - message: serviceCIDR must be an IPv4 range from /12 to /28, such
                    as 10.96.0.0/16
                  rule: self.matches('^((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])[.]){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])/(1[2-9]|2[0-8])$')
                - message: serviceCIDR cannot be a loopback, link-local, multicast
                    or reserved range
                  rule: '!self.matches(''^(0|127|169[.]254|22[4-9]|2[3-5][0-9])[.]'')'
                - message: serviceCIDR is immutable
                  rule: self == oldSelf
              upgradeTo:
                description: upgradeTo names a ClusterVersion one minor release above
                  the one that runs. Unsetting it afterwards changes nothing.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              volumeRetention:
                default: Retain
                description: 'volumeRetention says what deleting the cluster does
                  to its data and to its workloads'' claims: Retain or Delete.'
                enum:
                - Retain
                - Delete
                type: string
              workloads:
                description: workloads says where the cluster's pods run. Unset, they
                  stay Pending. It can be set once.
                properties:
                  namespace:
                    description: namespace is one of the hub's, of the same tenant.
                      Whoever sets it must be able to create pods there.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - namespace
                type: object
            required:
            - clusterVersionName
            type: object
            x-kubernetes-validations:
            - message: workloads can be set only once
              rule: '!has(oldSelf.workloads) || has(self.workloads) && self.workloads
                == oldSelf.workloads'
          status:
            default:
              observedGeneration: 0
            description: VirtualClusterStatus adds the control plane's state to what
              every owner reports.
            properties:
              approvals:
                description: approvals are what tenure approve can let go ahead.
                items:
                  description: Approval is something that waits for tenure approve.
                  properties:
                    description:
                      description: description says what would go ahead.
                      type: string
                    id:
                      description: id is never used twice.
                      type: string
                    removals:
                      description: removals is how many deletions it allows. It is
                        absent for a stage.
                      format: int32
                      type: integer
                  required:
                  - description
                  - id
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              certificatesExpire:
                description: certificatesExpire is when the newest certificates run
                  out.
                format: date-time
                type: string
              charts:
                description: charts are a Placement's, once they are fetched.
                items:
                  description: ChartStatus says which content a release's newest revision
                    has.
                  properties:
                    chart:
                      description: chart is the chart's name.
                      type: string
                    digest:
                      description: digest is what spec.charts[].digest would pin.
                      type: string
                    name:
                      description: name is the release's.
                      type: string
                    version:
                      description: version is the chart's.
                      type: string
                  required:
                  - chart
                  - digest
                  - name
                  - version
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              clusterVersionName:
                description: clusterVersionName is the ClusterVersion that the cluster's
                  data is at.
                type: string
              clusters:
                description: clusters has the totals of each cluster. Of more than
                  250, it has those with problems or unsynced objects first.
                items:
                  description: ClusterSummary counts the objects of one cluster.
                  properties:
                    desired:
                      description: desired is how many objects are declared.
                      format: int32
                      type: integer
                    healthy:
                      description: healthy is how many of those are healthy.
                      format: int32
                      type: integer
                    name:
                      description: name is the cluster's.
                      type: string
                    problems:
                      description: problems is how many problems there are, listed
                        or not.
                      format: int32
                      type: integer
                    revision:
                      description: revision is the one that the cluster has. It is
                        present while that is not the owner's newest.
                      type: string
                    synced:
                      description: synced is how many of them are as declared.
                      format: int32
                      type: integer
                  required:
                  - desired
                  - name
                  - problems
                  - synced
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: conditions are Ready, Reconciling, Stalled, Degraded
                  and Healthy.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controlPlaneNamespace:
                description: controlPlaneNamespace holds its pod, keys and volume.
                type: string
              endpoint:
                description: endpoint is the API server's address.
                type: string
              etcdVersion:
                description: etcdVersion is the minor release of etcd that its data
                  is at, such as 3.6.
                type: string
              history:
                description: history has the finished revisions, oldest first.
                items:
                  description: FinishedRevision is one that has reached every cluster.
                  properties:
                    approvedBy:
                      description: 'approvedBy has "STAGE: USER" for each manual stage.'
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    changes:
                      description: changes are the first 10 differences from the entry
                        before. They name fields, and give no values.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    finishedAt:
                      description: finishedAt is when it passed its last stage, or
                        with no stages when it went out.
                      format: date-time
                      type: string
                    number:
                      description: number is what tenure rollback --to takes.
                      format: int64
                      type: integer
                    revision:
                      description: revision identifies the spec together with its
                        sources.
                      type: string
                    rolledBackTo:
                      description: rolledBackTo is set if a rollback put it back,
                        to the number that was asked for.
                      format: int64
                      type: integer
                  required:
                  - finishedAt
                  - number
                  - revision
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              inventory:
                description: inventory says where to look for this owner's objects.
                  It is recorded before the first write.
                items:
                  description: ClusterInventory lists the kinds that an owner has
                    placed on a cluster.
                  properties:
                    cluster:
                      description: cluster is the cluster's name.
                      type: string
                    kinds:
                      description: kinds are written Kind.group.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                    ran:
                      description: |-
                        ran has a hash for each Job that has run, or that will be deleted when it has, so that it does not run again.
                        The hash of one that failed ends in "!".
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - cluster
                  - kinds
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              kubernetesVersion:
                description: kubernetesVersion is the one that was last Running.
                type: string
              leaving:
                description: leaving are no longer picked, and keep their objects
                  until enough picked clusters are healthy.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; 0 until Tenure has seen one.
                format: int64
                type: integer
              phase:
                description: phase is Pending, Running or Error. The Ready condition
                  says why.
                type: string
              pickReasons:
                description: pickReasons say why each cluster was or was not picked.
                items:
                  description: PickReason says why some clusters were or were not
                    picked.
                  properties:
                    clusters:
                      description: clusters are their names.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    picked:
                      description: picked is true for clusters in status.picked.
                      type: boolean
                    reason:
                      description: reason is the same for all of them.
                      type: string
                  required:
                  - clusters
                  - picked
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              pickRules:
                description: pickRules is a hash of the spreadBy, require and prefer
                  that they were chosen by.
                type: string
              picked:
                description: picked are the clusters that targets.clusters.pick has
                  chosen.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              problems:
                description: problems are at most 100, shared evenly between the clusters,
                  in a stable order.
                items:
                  description: Problem is an object that is not in sync, or a fault
                    that concerns many.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's.
                      type: string
                    cluster:
                      description: cluster is where the problem is. Unset, it is in
                        the owner itself.
                      type: string
                    diffs:
                      description: diffs are the first 10 fields that differ.
                      items:
                        description: Diff is one field that differs. Values are cut
                          to the 120 characters around the difference, and a Secret's
                          are hidden.
                        properties:
                          have:
                            description: have is the live value. It is absent when
                              the field does not exist.
                            type: string
                          path:
                            description: path names the field.
                            type: string
                          want:
                            description: want is the declared value. It is absent
                              when the field should not exist.
                            type: string
                        required:
                        - path
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    firstSeen:
                      description: firstSeen is when the object first had this reason.
                      format: date-time
                      type: string
                    kind:
                      description: kind is the object's.
                      type: string
                    message:
                      description: message says what happened and what to do.
                      type: string
                    name:
                      description: name is the object's.
                      type: string
                    namespace:
                      description: namespace is the object's.
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration is the object's generation, 0 if its kind has none.
                        It is absent when the object does not exist.
                      format: int64
                      type: integer
                    reason:
                      description: reason is the sort of problem.
                      type: string
                  required:
                  - firstSeen
                  - message
                  - reason
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              replacedBy:
                description: |-
                  replacedBy names the owners that replace this one, directly or through others. It outlasts them,
                  so that a chain of renames holds when one in the middle is deleted.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              revision:
                description: revision identifies the spec together with its sources.
                type: string
              revoked:
                description: revoked is the last value of the annotation tenure.dev/revoke
                  that has taken effect.
                type: string
              rollback:
                description: rollback is present while an earlier revision stands
                  in for the spec.
                properties:
                  by:
                    description: by is who asked for it.
                    type: string
                  cause:
                    description: 'cause is set if a stage failed under onFailure:
                      Rollback.'
                    type: string
                  from:
                    description: from is the revision that it stands in for.
                    type: string
                  generation:
                    description: generation is the last in which the spec came to
                      that revision.
                    format: int64
                    type: integer
                  number:
                    description: number is that of the revision in status.history,
                      if it is there.
                    format: int64
                    type: integer
                  revision:
                    description: revision is the one that was put back.
                    type: string
                required:
                - generation
                - revision
                type: object
              rollbackRequest:
                description: rollbackRequest is the ID of the last request of tenure
                  rollback that was seen.
                type: string
              rollout:
                description: rollout is present if the owner has stages.
                properties:
                  finishedRevision:
                    description: finishedRevision is the last one that passed every
                      stage.
                    type: string
                  number:
                    description: number counts rollouts, so that an approval never
                      carries over to a later one.
                    format: int64
                    type: integer
                  revision:
                    description: revision identifies the newest spec together with
                      its sources.
                    type: string
                  stages:
                    description: stages are in order.
                    items:
                      description: StageStatus is the state of one stage.
                      properties:
                        approvedBy:
                          description: approvedBy is who let the revision into a manual
                            stage.
                          type: string
                        clusters:
                          description: clusters is how many targeted clusters it has.
                          format: int32
                          type: integer
                        healthySince:
                          description: healthySince is when the soak began.
                          format: date-time
                          type: string
                        held:
                          description: held are the clusters that maxUnavailable keeps
                            to an earlier revision.
                          items:
                            description: HeldClusters wait for their turn within a
                              stage.
                            properties:
                              clusters:
                                description: clusters are their names.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              revision:
                                description: revision is what they are kept to. It
                                  is absent if they have none yet.
                                type: string
                            required:
                            - clusters
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        message:
                          description: message says what the stage waits for.
                          type: string
                        name:
                          description: name is the stage's.
                          type: string
                        progressingSince:
                          description: progressingSince is when its deadline began
                            to run.
                          format: date-time
                          type: string
                        revision:
                          description: revision is what its clusters are kept to.
                            It is absent until a first one has entered.
                          type: string
                        state:
                          description: state is Waiting, AwaitingApproval, Progressing,
                            Failed, Soaking or Done.
                          type: string
                      required:
                      - clusters
                      - name
                      - state
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - number
                - revision
                - stages
                type: object
              summary:
                description: summary has the totals over all clusters.
                properties:
                  desired:
                    description: desired is how many objects are declared.
                    format: int32
                    type: integer
                  healthy:
                    description: healthy is how many of those are healthy.
                    format: int32
                    type: integer
                  problems:
                    description: problems is how many problems there are, listed or
                      not.
                    format: int32
                    type: integer
                  synced:
                    description: synced is how many of them are as declared.
                    format: int32
                    type: integer
                required:
                - desired
                - problems
                - synced
                type: object
              upgradingTo:
                description: upgradingTo is the ClusterVersion that an upgrade under
                  way leads to.
                type: string
              warnings:
                description: warnings are about what is probably a mistake and stops
                  nothing, such as an override that matches no object.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a virtual cluster's name has at most 40 characters and no dots
          rule: size(self.metadata.name) <= 40 && !self.metadata.name.contains('.')
    served: true
    storage: true
    subresources:
      status: {}
