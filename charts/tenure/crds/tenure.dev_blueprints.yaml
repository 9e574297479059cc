---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: blueprints.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: Blueprint
    listKind: BlueprintList
    plural: blueprints
    shortNames:
    - tblueprint
    singular: blueprint
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.topologies
      name: Topologies
      type: integer
    - jsonPath: .status.rollout.updated
      name: Updated
      type: integer
    - jsonPath: .spec.immutable
      name: Immutable
      type: boolean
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
        description: Blueprint is a template, written by the platform, that Topologies
          fill in.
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
            description: BlueprintSpec says what a Topology may ask for and what it
              gets.
            properties:
              api:
                description: api gives the Blueprint a kind of its own, whose spec
                  is the variables.
                properties:
                  group:
                    description: group must be used by nothing but Blueprints.
                    maxLength: 189
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$
                    type: string
                  kind:
                    description: kind is such as WebApp.
                    maxLength: 55
                    pattern: ^[A-Z][A-Za-z0-9]*$
                    type: string
                  plural:
                    description: plural is the English plural of the kind if unset.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  version:
                    description: version is v1alpha1 if unset.
                    maxLength: 20
                    pattern: ^v[1-9][0-9]*((alpha|beta)[1-9][0-9]*)?$
                    type: string
                required:
                - group
                - kind
                type: object
              charts:
                description: charts are releases in the Topology's namespace.
                items:
                  description: BlueprintChart is one release of a Helm chart for each
                    Topology. Its expressions see vars and topology.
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
                    id:
                      description: id is its name in a resource's after.
                      maxLength: 63
                      pattern: ^[a-z][A-Za-z0-9_]*$
                      type: string
                    name:
                      description: name is the release's, and may hold expressions.
                        Unset is the Topology's name, a dash and the id in lower case.
                      maxLength: 1024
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
                    when:
                      description: when is a condition, $[[ CEL ]], under which the
                        release exists. Unset is always.
                      maxLength: 10100
                      type: string
                  required:
                  - chart
                  - id
                  - version
                  type: object
                  x-kubernetes-validations:
                  - message: give either repository or chunks
                    rule: has(self.repository) != has(self.chunks)
                  - message: chunks need the digest that tenure chart import prints
                    rule: '!has(self.chunks) || has(self.digest)'
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              clusterSelector:
                description: clusterSelector says on which members it may be used,
                  besides the hub. Empty is all; unset is none.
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
                    description: matchLabels must all be present with these values.
                    maxProperties: 32
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              immutable:
                description: immutable freezes the spec, so that a new version needs
                  a new name.
                type: boolean
              namespaceSelector:
                description: namespaceSelector says where the Blueprint may be used.
                  This grants whatever it can render. Empty is everywhere.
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
                    description: matchLabels must all be present with these values.
                    maxProperties: 32
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              outputs:
                additionalProperties:
                  type: string
                description: outputs are texts with $[[ CEL ]] expressions. Their
                  values become the Topology's status.outputs.
                maxProperties: 50
                type: object
              policy:
                description: policy is for all resources. Here protect defaults to
                  Fields.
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
              refs:
                description: refs are existing objects in the Topology's namespace,
                  which expressions read as refs.<id>.
                items:
                  description: Ref is an object that a Topology reads and never writes.
                  properties:
                    apiVersion:
                      description: apiVersion is the object's.
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[a-z][-a-z0-9]*$
                      type: string
                    id:
                      description: id is its name in expressions, as refs.<id>.
                      maxLength: 63
                      pattern: ^[a-z][A-Za-z0-9_]*$
                      type: string
                    kind:
                      description: kind is the object's, and must be namespaced.
                      maxLength: 63
                      pattern: ^[A-Za-z][-A-Za-z0-9]*$
                      type: string
                    name:
                      description: name may hold expressions, which see vars and topology.
                      maxLength: 1024
                      minLength: 1
                      type: string
                  required:
                  - apiVersion
                  - id
                  - kind
                  - name
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              resources:
                description: resources are the objects to make.
                items:
                  description: Resource is one object of a Blueprint, or one for each
                    item of a list.
                  properties:
                    after:
                      description: after names the resources and charts that must
                        be ready before this one is made or changed. It is removed
                        before them.
                      items:
                        description: ResourceID is the name of a resource, chart or
                          ref in expressions and in after.
                        maxLength: 63
                        pattern: ^[a-z][A-Za-z0-9_]*$
                        type: string
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: set
                    forEach:
                      description: forEach is a list, $[[ CEL ]]. The template is
                        rendered for each entry, as item.
                      maxLength: 10100
                      type: string
                    id:
                      description: id is the resource's name in expressions, as resources.<id>.
                      maxLength: 63
                      pattern: ^[a-z][A-Za-z0-9_]*$
                      type: string
                    key:
                      description: key is a string that tells the items apart.
                      maxLength: 10100
                      type: string
                    policy:
                      description: policy replaces the fields of the Blueprint's that
                        it sets.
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
                    readyWhen:
                      description: readyWhen is a condition, $[[ CEL ]], on the live
                        object, self. Unset is the usual test of health.
                      maxLength: 10100
                      type: string
                    rotate:
                      description: rotate makes a change a new object, named with
                        a hash of its content.
                      properties:
                        keep:
                          default: 1
                          description: keep counts the current version too.
                          format: int32
                          maximum: 20
                          minimum: 1
                          type: integer
                      type: object
                    template:
                      description: template is the manifest. Its kind must be namespaced.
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
                              description: namespace is used only when the owner has
                                no namespace targets.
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
                    when:
                      description: when is a condition, $[[ CEL ]], under which the
                        object exists. It can see item. Unset is always.
                      maxLength: 10100
                      type: string
                  required:
                  - id
                  - template
                  type: object
                  x-kubernetes-validations:
                  - message: forEach and key go together
                    rule: has(self.forEach) == has(self.key)
                  - message: maxRemovals counts all of a Topology's objects, so a
                      resource cannot set it
                    rule: '!has(self.policy) || !has(self.policy.maxRemovals)'
                maxItems: 100
                type: array
                x-kubernetes-list-map-keys:
                - id
                x-kubernetes-list-type: map
              rollout:
                description: rollout paces an edit of the Blueprint. Unset, it reaches
                  all Topologies at once.
                properties:
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      maxUnavailable is how many Topologies may have the edit and not be healthy: a number, or a
                      percentage, which is rounded down to no less than 1.
                    maxLength: 4
                    pattern: ^(100|[1-9][0-9]?)%$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a number from 1, or a percentage from 1% to 100%
                      rule: 'type(self) == int ? self >= 1 && self <= 100000 : self.endsWith(''%'')'
                required:
                - maxUnavailable
                type: object
              variables:
                description: variables is an OpenAPI v3 schema of type object, as
                  in a CRD. Unset is no variables.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - namespaceSelector
            type: object
          status:
            default:
              observedGeneration: 0
            description: BlueprintStatus says whether a Blueprint is sound and how
              much it is used.
            properties:
              charts:
                description: charts are those of the revision.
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
              conditions:
                description: conditions are Ready, Reconciling and Stalled.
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
              kind:
                description: kind is that of its own API, as Kind.group, once it is
                  served.
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; 0 until Tenure has seen one.
                format: int64
                type: integer
              revision:
                description: revision identifies the newest version that has passed
                  every check.
                type: string
              rollout:
                description: rollout is present if the spec has one.
                properties:
                  base:
                    description: base is the revision of the Topologies that are older
                      than the rollout setting, and have none on record.
                    type: string
                  following:
                    description: following are those that were not healthy before
                      the edit. They get it last, and hold nothing up.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  updated:
                    description: updated is how many Topologies have the newest revision.
                    format: int32
                    type: integer
                  updating:
                    description: updating are those whose turn has come, and that
                      are not healthy at the newest revision yet, as KIND/NAMESPACE/NAME.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - updated
                type: object
              topologies:
                description: topologies is how many name this Blueprint. While any
                  does, it cannot be deleted.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
