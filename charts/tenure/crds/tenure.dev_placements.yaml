---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: placements.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: Placement
    listKind: PlacementList
    plural: placements
    shortNames:
    - tplace
    singular: placement
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.summary.desired
      name: Desired
      type: integer
    - jsonPath: .status.summary.synced
      name: Synced
      type: integer
    - jsonPath: .status.summary.problems
      name: Problems
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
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
        description: Placement keeps objects in the namespaces that it selects, as
          declared and guarded.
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
            description: PlacementSpec says what to place, where and how.
            properties:
              charts:
                description: charts are Helm releases. What they yield is placed like
                  objects.
                items:
                  description: Chart is one release of a Helm chart.
                  properties:
                    chart:
                      description: chart is the chart's name.
                      maxLength: 250
                      pattern: ^[A-Za-z0-9][-_.A-Za-z0-9]*$
                      type: string
                    chunks:
                      description: chunks are ConfigMaps in tenure-system that hold
                        the chart, as tenure chart import prints them.
                      properties:
                        count:
                          description: count is how many there are.
                          format: int32
                          maximum: 600
                          minimum: 1
                          type: integer
                        prefix:
                          description: prefix starts each name.
                          maxLength: 240
                          pattern: ^[a-z0-9][-a-z0-9.]*$
                          type: string
                        secret:
                          description: secret means that they are Secrets, as they
                            are when the content holds one.
                          type: boolean
                      required:
                      - count
                      - prefix
                      type: object
                    digest:
                      description: digest refuses any other content. It is that of
                        the archive or, in a registry, of its manifest. Status shows
                        the one in use.
                      pattern: ^sha256:[0-9a-f]{64}$
                      type: string
                    name:
                      description: name is the release's.
                      maxLength: 53
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespace:
                      description: namespace is the release's, and is made if it is
                        missing. Unset, there is one release in each target namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    repository:
                      description: repository is a chart repository (https://...),
                        or the place in a registry that holds the chart (oci://...).
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: write https://HOST/PATH or oci://HOST/PATH; a login
                          goes in secretRef
                        rule: self.matches('^(https?|oci)://[^/@?# ]+(/[^?# ]*)?$')
                    secretRef:
                      description: 'secretRef names a Secret in tenure-system with
                        any of: username and password, .dockerconfigjson, ca.crt.'
                      properties:
                        name:
                          description: name is the Secret's.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                    values:
                      description: values win over valuesFrom. Strings in them may
                        hold $[[ CEL ]] expressions.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    valuesFrom:
                      description: valuesFrom are files of values on the hub. A later
                        one wins. They are never templated.
                      items:
                        description: ValuesSource is one key of a Secret or ConfigMap
                          on the hub.
                        properties:
                          key:
                            description: key holds YAML. Unset is values.yaml.
                            maxLength: 253
                            type: string
                          kind:
                            description: kind is Secret or ConfigMap.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          name:
                            description: name is the object's.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          namespace:
                            description: namespace is the object's.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                    version:
                      description: version is exact.
                      maxLength: 128
                      type: string
                      x-kubernetes-validations:
                      - message: give one exact version, such as 1.2.3, and no range
                        rule: self.matches('^v?[0-9]+([.][0-9]+){0,2}([-+][-+.0-9A-Za-z]+)?$')
                  required:
                  - chart
                  - name
                  - version
                  type: object
                  x-kubernetes-validations:
                  - message: give either repository or chunks
                    rule: has(self.repository) != has(self.chunks)
                  - message: chunks need the digest that tenure chart import prints
                    rule: '!has(self.chunks) || has(self.digest)'
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              copy:
                description: copy names live objects on the hub. Their content is
                  never templated.
                items:
                  description: Source names live objects to copy.
                  properties:
                    apiVersion:
                      description: apiVersion is the source's.
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                      type: string
                    as:
                      description: as is the name of the copies. Unset, they have
                        the source's.
                      maxLength: 253
                      pattern: ^[^/%]+$
                      type: string
                    kind:
                      description: kind is the source's.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    name:
                      description: name picks one object. While it is missing, its
                        copies stay.
                      maxLength: 253
                      pattern: ^[^/%]+$
                      type: string
                    namespace:
                      description: namespace is required for a namespaced kind.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    selector:
                      description: selector picks objects by label. The copies of
                        one that stops matching are removed.
                      properties:
                        matchExpressions:
                          description: matchExpressions must all hold.
                          items:
                            description: LabelRequirement relates a label to values.
                            properties:
                              key:
                                description: key is the label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: operator is In, NotIn, Exists or DoesNotExist.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: values are for In and NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values; Exists and DoesNotExist
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: matchLabels must all be present with these
                            values.
                          maxProperties: 32
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: give either name or selector
                    rule: has(self.name) != has(self.selector)
                  - message: as renames one object, so it needs name
                    rule: '!has(self.__as__) || has(self.name)'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              dependsOn:
                description: |-
                  dependsOn names owners that must be in sync and healthy on a cluster before anything is created or changed there.
                  They are removed after this one.
                items:
                  description: Dependency names an owner that comes first.
                  properties:
                    kind:
                      description: kind is Placement or Bundle.
                      enum:
                      - Placement
                      - Bundle
                      type: string
                    name:
                      description: name is the owner's.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              objects:
                description: objects are manifests.
                items:
                  description: |-
                    Manifest is a Kubernetes object of any kind. Strings in it may hold $[[ CEL ]] expressions.

                    Raw is the whole object and is all that is serialised. The other fields give the schema its
                    checks, and are filled in on reading.
                  properties:
                    apiVersion:
                      description: apiVersion is never templated.
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                      type: string
                    kind:
                      description: kind is never templated.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    metadata:
                      description: metadata names the object. Fields that a server
                        sets are dropped.
                      properties:
                        annotations:
                          additionalProperties:
                            type: string
                          description: annotations are the object's annotations.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: labels are the object's labels. Quote values
                            that look like numbers or booleans.
                          type: object
                        name:
                          description: name is the object's name.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        namespace:
                          description: namespace is used only when the owner has no
                            namespace targets.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - apiVersion
                  - kind
                  - metadata
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 500
                type: array
                x-kubernetes-list-type: atomic
              overrides:
                description: overrides apply in order.
                items:
                  description: Override changes the objects that pass all its filters.
                    An unset filter passes everything.
                  properties:
                    clusters:
                      description: clusters filters by the cluster that the object
                        goes to. A selector matches members only.
                      properties:
                        names:
                          description: names match whole. Empty matches nothing.
                          items:
                            description: DNSLabel is the name of a namespace, cluster
                              or tenant.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 5000
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: selector matches labels. Empty matches everything;
                            unset matches nothing.
                          properties:
                            matchExpressions:
                              description: matchExpressions must all hold.
                              items:
                                description: LabelRequirement relates a label to values.
                                properties:
                                  key:
                                    description: key is the label's key.
                                    maxLength: 317
                                    pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: values are for In and NotIn.
                                    items:
                                      description: LabelValue is the value of a label.
                                      maxLength: 63
                                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist
                                    take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              description: matchLabels must all be present with these
                                values.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: 'give selector or names; selector: {} matches everything'
                        rule: has(self.selector) || has(self.names)
                    namespaces:
                      description: namespaces filters by the namespace that the object
                        goes to.
                      properties:
                        names:
                          description: names match whole. Empty matches nothing.
                          items:
                            description: DNSLabel is the name of a namespace, cluster
                              or tenant.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 5000
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: selector matches labels. Empty matches everything;
                            unset matches nothing.
                          properties:
                            matchExpressions:
                              description: matchExpressions must all hold.
                              items:
                                description: LabelRequirement relates a label to values.
                                properties:
                                  key:
                                    description: key is the label's key.
                                    maxLength: 317
                                    pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: operator is In, NotIn, Exists or
                                      DoesNotExist.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: values are for In and NotIn.
                                    items:
                                      description: LabelValue is the value of a label.
                                      maxLength: 63
                                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                      type: string
                                    maxItems: 256
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist
                                    take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 32
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                description: LabelValue is the value of a label.
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              description: matchLabels must all be present with these
                                values.
                              maxProperties: 32
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                      x-kubernetes-validations:
                      - message: 'give selector or names; selector: {} matches everything'
                        rule: has(self.selector) || has(self.names)
                    object:
                      description: object filters by kind and name.
                      properties:
                        kind:
                          description: kind is the object's kind.
                          maxLength: 63
                          type: string
                        name:
                          description: name is the object's name as it is placed.
                          maxLength: 253
                          type: string
                      type: object
                    patch:
                      description: patch is a JSON Patch, applied after expressions.
                        Its values may hold expressions.
                      items:
                        description: PatchOperation is one operation of a JSON Patch
                          (RFC 6902).
                        properties:
                          from:
                            description: from is what move and copy read, written
                              as path is.
                            maxLength: 512
                            pattern: ^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")
                            type: string
                          op:
                            description: op is the operation.
                            enum:
                            - add
                            - remove
                            - replace
                            - move
                            - copy
                            - test
                            type: string
                          path:
                            description: path is a JSON Pointer, such as /data/key,
                              or a path such as spec.containers[name=app].image.
                            maxLength: 512
                            pattern: ^(/|[-_$a-zA-Z0-9]+([.\[]|$)|\[")
                            type: string
                          value:
                            description: value is what add, replace and test use.
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                        - op
                        - path
                        type: object
                        x-kubernetes-validations:
                        - message: move and copy need from, and no other operation
                            takes it
                          rule: (self.op in ['move', 'copy']) == has(self.from)
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    policy:
                      description: policy replaces the fields that it sets.
                      properties:
                        authoritative:
                          description: |-
                            authoritative lists paths at and below which an object holds only what is declared.
                            In an override, empty clears the list.
                          items:
                            description: |-
                              Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                              spec.containers[name=app].image, spec.ports[*].port.
                            maxLength: 512
                            pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        coOwnership:
                          description: |-
                            coOwnership allows taking over an object that has owner references or that Helm, Flux or
                            Argo CD tracks. It never lets two Tenure owners share an object. Default false.
                          type: boolean
                        compare:
                          description: |-
                            compare is Managed (declared and authoritative fields) or Full (also what others added
                            outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
                          enum:
                          - Managed
                          - Full
                          type: string
                        exempt:
                          description: exempt lists who else may write the objects.
                            In an override, empty clears the list.
                          items:
                            description: Subject is a user, group or service account,
                              written as in a RoleBinding.
                            properties:
                              apiGroup:
                                description: apiGroup has no effect. It lets a subject
                                  be pasted from a RoleBinding.
                                enum:
                                - ""
                                - rbac.authorization.k8s.io
                                type: string
                              kind:
                                description: kind is User, Group or ServiceAccount
                                  or, in policy.exempt, OwnServiceAccounts.
                                enum:
                                - User
                                - Group
                                - ServiceAccount
                                - OwnServiceAccounts
                                type: string
                              name:
                                description: name is the subject's name.
                                maxLength: 512
                                minLength: 1
                                type: string
                              namespace:
                                description: namespace is the namespace of a ServiceAccount.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                            required:
                            - kind
                            type: object
                            x-kubernetes-validations:
                            - message: a ServiceAccount needs a namespace, and a User
                                or Group has none
                              rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                            - fieldPath: .name
                              message: give a name, except for OwnServiceAccounts
                              rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        health:
                          description: health says when objects of other kinds are
                            healthy. In an override, empty clears the list.
                          items:
                            description: |-
                              HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
                              as self, and its parts as metadata, spec and status.
                            properties:
                              apiVersion:
                                description: apiVersion is the kind's. The check holds
                                  for every version of its group.
                                maxLength: 317
                                pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                                type: string
                              failed:
                                description: failed is true for an object that has
                                  failed. It is asked first.
                                maxLength: 2048
                                type: string
                              kind:
                                description: kind is the objects'.
                                maxLength: 63
                                pattern: ^[A-Za-z][-A-Za-z0-9]*$
                                type: string
                              ready:
                                description: ready is true for an object that is healthy.
                                  A field that is missing makes it false.
                                maxLength: 2048
                                minLength: 1
                                type: string
                            required:
                            - apiVersion
                            - kind
                            - ready
                            type: object
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        ignore:
                          description: |-
                            ignore lists paths that are set at creation and then left to others.
                            In an override, empty clears the list.
                          items:
                            description: |-
                              Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                              spec.containers[name=app].image, spec.ports[*].port.
                            maxLength: 512
                            pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        maxRemovals:
                          description: |-
                            maxRemovals makes a change that would delete more objects than this delete none, until
                            tenure approve. Unset is no limit.
                          format: int32
                          minimum: 0
                          type: integer
                        mode:
                          description: mode is Enforce (default), or Report, which
                            compares and changes nothing.
                          enum:
                          - Enforce
                          - Report
                          type: string
                        onDrift:
                          description: onDrift is Repair (default), or Hold, which
                            leaves a changed object until its manifest changes.
                          enum:
                          - Repair
                          - Hold
                          type: string
                        onImmutable:
                          description: onImmutable is Report (default) or Recreate.
                          enum:
                          - Report
                          - Recreate
                          type: string
                        onRemove:
                          description: onRemove is DeleteCreated (default), Delete
                            or Release.
                          enum:
                          - DeleteCreated
                          - Delete
                          - Release
                          type: string
                        onUnsupported:
                          description: onUnsupported is Degrade (default), Skip or
                            Fail.
                          enum:
                          - Degrade
                          - Skip
                          - Fail
                          type: string
                        protect:
                          description: protect is Object (default), Fields or None.
                          enum:
                          - Object
                          - Fields
                          - None
                          type: string
                        readiness:
                          description: readiness is Synced (default), or Healthy,
                            which makes Ready wait for health.
                          enum:
                          - Synced
                          - Healthy
                          type: string
                        takeover:
                          description: takeover is Never (default), IfNoDiff or Always.
                          enum:
                          - Never
                          - IfNoDiff
                          - Always
                          type: string
                      type: object
                    skip:
                      description: skip true leaves the object out; false brings back
                        one that an earlier override skipped.
                      type: boolean
                    values:
                      description: values are merged into those of a Placement's charts,
                        by the release's name. They may hold expressions.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-validations:
                  - message: give patch, policy or skip, or values for a chart
                    rule: has(self.patch) || has(self.policy) || has(self.skip) ||
                      has(self.values)
                  - message: values are for a whole release, so they take no object
                      filter
                    rule: '!has(self.values) || !has(self.object)'
                  - message: maxRemovals counts all of an owner's objects, so an override
                      cannot set it
                    rule: '!has(self.policy) || !has(self.policy.maxRemovals)'
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              policy:
                description: policy applies to every object, unless an override changes
                  it.
                properties:
                  authoritative:
                    description: |-
                      authoritative lists paths at and below which an object holds only what is declared.
                      In an override, empty clears the list.
                    items:
                      description: |-
                        Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                        spec.containers[name=app].image, spec.ports[*].port.
                      maxLength: 512
                      pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  coOwnership:
                    description: |-
                      coOwnership allows taking over an object that has owner references or that Helm, Flux or
                      Argo CD tracks. It never lets two Tenure owners share an object. Default false.
                    type: boolean
                  compare:
                    description: |-
                      compare is Managed (declared and authoritative fields) or Full (also what others added
                      outside metadata). Unset is Full for deciding IfNoDiff and Managed otherwise.
                    enum:
                    - Managed
                    - Full
                    type: string
                  exempt:
                    description: exempt lists who else may write the objects. In an
                      override, empty clears the list.
                    items:
                      description: Subject is a user, group or service account, written
                        as in a RoleBinding.
                      properties:
                        apiGroup:
                          description: apiGroup has no effect. It lets a subject be
                            pasted from a RoleBinding.
                          enum:
                          - ""
                          - rbac.authorization.k8s.io
                          type: string
                        kind:
                          description: kind is User, Group or ServiceAccount or, in
                            policy.exempt, OwnServiceAccounts.
                          enum:
                          - User
                          - Group
                          - ServiceAccount
                          - OwnServiceAccounts
                          type: string
                        name:
                          description: name is the subject's name.
                          maxLength: 512
                          minLength: 1
                          type: string
                        namespace:
                          description: namespace is the namespace of a ServiceAccount.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - kind
                      type: object
                      x-kubernetes-validations:
                      - message: a ServiceAccount needs a namespace, and a User or
                          Group has none
                        rule: (self.kind == 'ServiceAccount') == has(self.__namespace__)
                      - fieldPath: .name
                        message: give a name, except for OwnServiceAccounts
                        rule: (self.kind == 'OwnServiceAccounts') != has(self.name)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  health:
                    description: health says when objects of other kinds are healthy.
                      In an override, empty clears the list.
                    items:
                      description: |-
                        HealthCheck says when the objects of one kind are healthy. Its expressions are CEL, and see the object
                        as self, and its parts as metadata, spec and status.
                      properties:
                        apiVersion:
                          description: apiVersion is the kind's. The check holds for
                            every version of its group.
                          maxLength: 317
                          pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                          type: string
                        failed:
                          description: failed is true for an object that has failed.
                            It is asked first.
                          maxLength: 2048
                          type: string
                        kind:
                          description: kind is the objects'.
                          maxLength: 63
                          pattern: ^[A-Za-z][-A-Za-z0-9]*$
                          type: string
                        ready:
                          description: ready is true for an object that is healthy.
                            A field that is missing makes it false.
                          maxLength: 2048
                          minLength: 1
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - ready
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  ignore:
                    description: |-
                      ignore lists paths that are set at creation and then left to others.
                      In an override, empty clears the list.
                    items:
                      description: |-
                        Path names fields: spec.replicas, metadata.labels["app.kubernetes.io/name"],
                        spec.containers[name=app].image, spec.ports[*].port.
                      maxLength: 512
                      pattern: ^([-_$a-zA-Z0-9]+|\["([^"\\]|\\.)*"\])(\.[-_$a-zA-Z0-9]+|\[("([^"\\]|\\.)*"|\*|[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+)(,[-_$a-zA-Z0-9]+=("([^"\\]|\\.)*"|[^\]",]+))*)\])*$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  maxRemovals:
                    description: |-
                      maxRemovals makes a change that would delete more objects than this delete none, until
                      tenure approve. Unset is no limit.
                    format: int32
                    minimum: 0
                    type: integer
                  mode:
                    description: mode is Enforce (default), or Report, which compares
                      and changes nothing.
                    enum:
                    - Enforce
                    - Report
                    type: string
                  onDrift:
                    description: onDrift is Repair (default), or Hold, which leaves
                      a changed object until its manifest changes.
                    enum:
                    - Repair
                    - Hold
                    type: string
                  onImmutable:
                    description: onImmutable is Report (default) or Recreate.
                    enum:
                    - Report
                    - Recreate
                    type: string
                  onRemove:
                    description: onRemove is DeleteCreated (default), Delete or Release.
                    enum:
                    - DeleteCreated
                    - Delete
                    - Release
                    type: string
                  onUnsupported:
                    description: onUnsupported is Degrade (default), Skip or Fail.
                    enum:
                    - Degrade
                    - Skip
                    - Fail
                    type: string
                  protect:
                    description: protect is Object (default), Fields or None.
                    enum:
                    - Object
                    - Fields
                    - None
                    type: string
                  readiness:
                    description: readiness is Synced (default), or Healthy, which
                      makes Ready wait for health.
                    enum:
                    - Synced
                    - Healthy
                    type: string
                  takeover:
                    description: takeover is Never (default), IfNoDiff or Always.
                    enum:
                    - Never
                    - IfNoDiff
                    - Always
                    type: string
                type: object
              replaces:
                description: replaces names owners of this kind whose objects this
                  one takes over, keeping their UIDs.
                items:
                  maxLength: 253
                  minLength: 1
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              rollout:
                description: rollout sends each change to the clusters in stages.
                  Unset, it goes everywhere at once.
                properties:
                  historyLimit:
                    description: historyLimit is how many finished revisions are kept
                      for tenure rollback. Unset is 10.
                    format: int32
                    maximum: 50
                    minimum: 0
                    type: integer
                  onFailure:
                    description: |-
                      onFailure is Hold, which leaves a failed stage as it is, or Rollback, which puts the last finished revision back.
                      Setting either gives each stage that has no deadline one of 10 minutes. Unset holds.
                    enum:
                    - Hold
                    - Rollback
                    type: string
                  stages:
                    description: |-
                      stages go in order. A cluster is in the first that matches it; the rest go last.
                      Empty sends a change everywhere at once.
                    items:
                      description: Stage is a group of clusters that get a change
                        together.
                      properties:
                        clusters:
                          description: clusters are the stage's. A selector matches
                            members only.
                          properties:
                            names:
                              description: names match whole. Empty matches nothing.
                              items:
                                description: DNSLabel is the name of a namespace,
                                  cluster or tenant.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              maxItems: 5000
                              type: array
                              x-kubernetes-list-type: atomic
                            selector:
                              description: selector matches labels. Empty matches
                                everything; unset matches nothing.
                              properties:
                                matchExpressions:
                                  description: matchExpressions must all hold.
                                  items:
                                    description: LabelRequirement relates a label
                                      to values.
                                    properties:
                                      key:
                                        description: key is the label's key.
                                        maxLength: 317
                                        pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                        type: string
                                      operator:
                                        description: operator is In, NotIn, Exists
                                          or DoesNotExist.
                                        enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                        type: string
                                      values:
                                        description: values are for In and NotIn.
                                        items:
                                          description: LabelValue is the value of
                                            a label.
                                          maxLength: 63
                                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                          type: string
                                        maxItems: 256
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                    x-kubernetes-validations:
                                    - message: In and NotIn need values; Exists and
                                        DoesNotExist take none
                                      rule: (self.operator in ['In', 'NotIn']) ==
                                        (has(self.values) && size(self.values) > 0)
                                  maxItems: 32
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  description: matchLabels must all be present with
                                    these values.
                                  maxProperties: 32
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                          type: object
                          x-kubernetes-validations:
                          - message: 'give selector or names; selector: {} matches
                              everything'
                            rule: has(self.selector) || has(self.names)
                        deadline:
                          description: |-
                            deadline is how long its clusters may take to be in sync and healthy, from when the last of them got the change.
                            After that the stage has failed.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a duration such as 30s, 10m or 1h30m
                            rule: self.matches('^([1-9][0-9]{0,4}(s|m|h))([0-9]{1,5}(s|m)){0,2}$')
                        manual:
                          description: manual makes each change wait for tenure approve
                            before it enters this stage.
                          type: boolean
                        maxUnavailable:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            maxUnavailable is how many of its clusters may have a change and not yet be healthy: a number, or a
                            percentage, which is rounded down to no less than 1. Unset is all.
                          maxLength: 4
                          pattern: ^(100|[1-9][0-9]?)%$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: write a number from 1, or a percentage from 1%
                              to 100%
                            rule: 'type(self) == int ? self >= 1 && self <= 100000
                              : self.endsWith(''%'')'
                        name:
                          description: name identifies the stage in status.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        soak:
                          description: soak is how long the stage must stay in sync
                            and healthy before the next begins. Unset is no wait.
                          maxLength: 32
                          type: string
                          x-kubernetes-validations:
                          - message: write a duration such as 30s, 10m or 1h30m
                            rule: self.matches('^([0-9]{1,5}(ms|s|m|h)){1,4}$')
                      required:
                      - clusters
                      - name
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                    x-kubernetes-validations:
                    - message: stage names must differ
                      rule: self.all(a, self.exists_one(b, a.name == b.name))
                type: object
              suspend:
                description: suspend stops all writes. The guard stays, and status
                  still reports differences.
                type: boolean
              targets:
                description: targets says where the objects go.
                properties:
                  clusters:
                    description: |-
                      clusters receive the objects. A selector matches members only; name the hub as "hub".
                      Unset is the hub alone.
                    properties:
                      names:
                        description: names match whole. Empty matches nothing.
                        items:
                          description: DNSLabel is the name of a namespace, cluster
                            or tenant.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 5000
                        type: array
                        x-kubernetes-list-type: atomic
                      pick:
                        description: pick chooses some of the selected clusters. Only
                          the targets.clusters of a Placement or a Bundle has it.
                        properties:
                          count:
                            description: count is how many clusters to choose.
                            format: int32
                            maximum: 1000
                            minimum: 1
                            type: integer
                          prefer:
                            description: prefer ranks the clusters that spread equally
                              well, by the sum of the weights that match.
                            items:
                              description: Preference adds a weight to the clusters
                                that it matches.
                              properties:
                                selector:
                                  description: selector matches the labels of clusters.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions must all hold.
                                      items:
                                        description: LabelRequirement relates a label
                                          to values.
                                        properties:
                                          key:
                                            description: key is the label's key.
                                            maxLength: 317
                                            pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                            type: string
                                          operator:
                                            description: operator is In, NotIn, Exists
                                              or DoesNotExist.
                                            enum:
                                            - In
                                            - NotIn
                                            - Exists
                                            - DoesNotExist
                                            type: string
                                          values:
                                            description: values are for In and NotIn.
                                            items:
                                              description: LabelValue is the value
                                                of a label.
                                              maxLength: 63
                                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                              type: string
                                            maxItems: 256
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                        x-kubernetes-validations:
                                        - message: In and NotIn need values; Exists
                                            and DoesNotExist take none
                                          rule: (self.operator in ['In', 'NotIn'])
                                            == (has(self.values) && size(self.values)
                                            > 0)
                                      maxItems: 32
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        description: LabelValue is the value of a
                                          label.
                                        maxLength: 63
                                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                        type: string
                                      description: matchLabels must all be present
                                        with these values.
                                      maxProperties: 32
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                weight:
                                  description: weight is negative to avoid them.
                                  format: int32
                                  maximum: 1000
                                  minimum: -1000
                                  type: integer
                              required:
                              - selector
                              - weight
                              type: object
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          require:
                            description: require is a condition in CEL that a cluster
                              must meet to be chosen, such as cluster.properties.nodes
                              >= 3.
                            maxLength: 2000
                            type: string
                          spreadBy:
                            description: |-
                              spreadBy are label keys. The choice is as even over the values of the first as the candidates allow,
                              then over those of the second within each, and so on. A cluster that lacks one comes last.
                            items:
                              maxLength: 317
                              pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                              type: string
                            maxItems: 4
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - count
                        type: object
                      selector:
                        description: selector matches labels. Empty matches everything;
                          unset matches nothing.
                        properties:
                          matchExpressions:
                            description: matchExpressions must all hold.
                            items:
                              description: LabelRequirement relates a label to values.
                              properties:
                                key:
                                  description: key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: operator is In, NotIn, Exists or DoesNotExist.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: values are for In and NotIn.
                                  items:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist
                                  take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a label.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                            description: matchLabels must all be present with these
                              values.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: 'give selector or names; selector: {} matches everything'
                      rule: has(self.selector) || has(self.names)
                  namespaces:
                    description: namespaces receive every namespaced object. With
                      neither this nor tenants, each object keeps its own namespace.
                    properties:
                      names:
                        description: names match whole. Empty matches nothing.
                        items:
                          description: DNSLabel is the name of a namespace, cluster
                            or tenant.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 5000
                        type: array
                        x-kubernetes-list-type: atomic
                      selector:
                        description: selector matches labels. Empty matches everything;
                          unset matches nothing.
                        properties:
                          matchExpressions:
                            description: matchExpressions must all hold.
                            items:
                              description: LabelRequirement relates a label to values.
                              properties:
                                key:
                                  description: key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: operator is In, NotIn, Exists or DoesNotExist.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: values are for In and NotIn.
                                  items:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist
                                  take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a label.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                            description: matchLabels must all be present with these
                              values.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: 'give selector or names; selector: {} matches everything'
                      rule: has(self.selector) || has(self.names)
                  tenants:
                    description: tenants picks the namespaces of these Tenants. With
                      namespaces, both must match.
                    properties:
                      names:
                        description: names match whole. Empty matches nothing.
                        items:
                          description: DNSLabel is the name of a namespace, cluster
                            or tenant.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 5000
                        type: array
                        x-kubernetes-list-type: atomic
                      selector:
                        description: selector matches labels. Empty matches everything;
                          unset matches nothing.
                        properties:
                          matchExpressions:
                            description: matchExpressions must all hold.
                            items:
                              description: LabelRequirement relates a label to values.
                              properties:
                                key:
                                  description: key is the label's key.
                                  maxLength: 317
                                  pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                  type: string
                                operator:
                                  description: operator is In, NotIn, Exists or DoesNotExist.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  description: values are for In and NotIn.
                                  items:
                                    description: LabelValue is the value of a label.
                                    maxLength: 63
                                    pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                    type: string
                                  maxItems: 256
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist
                                  take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                  && size(self.values) > 0)
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              description: LabelValue is the value of a label.
                              maxLength: 63
                              pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                              type: string
                            description: matchLabels must all be present with these
                              values.
                            maxProperties: 32
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: 'give selector or names; selector: {} matches everything'
                      rule: has(self.selector) || has(self.names)
                type: object
            type: object
          status:
            default:
              observedGeneration: 0
            description: OwnerStatus is the status of every kind that places objects.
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
        - message: a Placement cannot replace itself
          rule: '!has(self.spec.replaces) || !(self.metadata.name in self.spec.replaces)'
    served: true
    storage: true
    subresources:
      status: {}
