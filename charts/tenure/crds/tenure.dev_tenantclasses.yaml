---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    tenure.dev/schema: "3"
  name: tenantclasses.tenure.dev
spec:
  group: tenure.dev
  names:
    categories:
    - tenure
    kind: TenantClass
    listKind: TenantClassList
    plural: tenantclasses
    shortNames:
    - tclass
    singular: tenantclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.tenants
      name: Tenants
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: TenantClass holds what several Tenants have in common. A Tenant's
          own fields win.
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
            description: TenantClassSpec has the fields of a Tenant, less className,
              owners and namespaces.
            properties:
              allowedNamespaceLabels:
                description: |-
                  allowedNamespaceLabels are the keys of the labels and annotations that owners may set on a
                  namespace. A final * matches any ending. Empty is none.
                items:
                  maxLength: 317
                  pattern: ^([-A-Za-z0-9_./]+\*?|\*)$
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
                x-kubernetes-validations:
                - message: owners can never set tenure.dev/* or pod-security keys
                  rule: self.all(k, !k.startsWith('tenure.dev/') && !k.startsWith('pod-security.kubernetes.io/'))
              clusters:
                description: clusters are where the tenant exists. A selector matches
                  members only. Unset is the hub alone.
                properties:
                  names:
                    description: names match whole. Empty matches nothing.
                    items:
                      description: DNSLabel is the name of a namespace, cluster or
                        tenant.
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
                        description: matchLabels must all be present with these values.
                        maxProperties: 32
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
                x-kubernetes-validations:
                - message: 'give selector or names; selector: {} matches everything'
                  rule: has(self.selector) || has(self.names)
              cordoned:
                description: cordoned gives the owners the role view instead of theirs,
                  and no new namespaces.
                type: boolean
              maxNamespaces:
                description: maxNamespaces is for each cluster, and counts the declared
                  ones. Unset is no limit.
                format: int32
                minimum: 0
                type: integer
              namespaceMetadata:
                description: namespaceMetadata is kept on each namespace.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: annotations cannot be changed by owners.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: tenure.dev/* is Tenure's own
                      rule: self.all(k, !k.startsWith('tenure.dev/'))
                  labels:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: labels cannot be changed by owners.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: tenure.dev/* is Tenure's own
                      rule: self.all(k, !k.startsWith('tenure.dev/'))
                type: object
              namespacePrefix:
                description: |-
                  namespacePrefix starts the name of each namespace that an owner makes.
                  Unset is the tenant's name and a dash; empty is none.
                maxLength: 62
                pattern: ^([a-z0-9][-a-z0-9]*)?$
                type: string
              objects:
                description: objects go into each namespace, before the owners get
                  their roles there.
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
                description: overrides apply in order to objects. One with object.kind
                  Namespace patches namespaceMetadata.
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
              ownerRoles:
                description: ownerRoles are the ClusterRoles that owners get in each
                  namespace. Unset is admin.
                items:
                  maxLength: 200
                  pattern: ^[^/%]+$
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              policy:
                description: |-
                  policy is for objects. Here the defaults are takeover Always, coOwnership true,
                  onImmutable Recreate, and authoritative outside metadata.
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
              quota:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: quota is for all the namespaces of a tenant on one cluster
                  together. Its keys are those of a ResourceQuota.
                maxProperties: 32
                type: object
                x-kubernetes-validations:
                - message: a key is one of a ResourceQuota, such as requests.cpu,
                    limits.memory, pods or count/jobs.batch
                  rule: self.all(k, k.contains('/') || k.startsWith('requests.hugepages-')
                    || k.startsWith('hugepages-') || k in ['cpu', 'memory', 'ephemeral-storage',
                    'requests.cpu', 'requests.memory', 'requests.storage', 'requests.ephemeral-storage',
                    'limits.cpu', 'limits.memory', 'limits.ephemeral-storage', 'pods',
                    'services', 'services.nodeports', 'services.loadbalancers', 'replicationcontrollers',
                    'secrets', 'configmaps', 'persistentvolumeclaims'])
                - message: an amount cannot be negative
                  rule: 'self.all(k, type(self[k]) == int ? self[k] >= 0 : !self[k].startsWith(''-''))'
              rules:
                description: rules say what may run and be exposed in the namespaces.
                  They bind everyone who writes there.
                properties:
                  action:
                    description: action is Deny, or Warn to let the request through.
                      Unset is Deny.
                    enum:
                    - Deny
                    - Warn
                    type: string
                  externalIPs:
                    description: externalIPs are CIDRs for a Service's spec.externalIPs.
                    items:
                      format: cidr
                      maxLength: 43
                      pattern: ^((0|[1-9][0-9]*)([.](0|[1-9][0-9]*)){3}|[0-9a-fA-F:]+)/(0|[1-9][0-9]*)$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  hostnames:
                    description: hostnames are those of Ingresses and of Gateway API's
                      routes and listeners. A first * stands for one or more labels.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: write a hostname in lower case, or one after *.,
                          as in *.blue.example.com
                        rule: self.matches('^([*][.])?[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  ingressClasses:
                    description: ingressClasses are for Ingresses, by their field
                      and by the older annotation.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: nodeSelector must be part of every pod's. It is filled
                      in where the cluster serves mutating policies.
                    maxProperties: 16
                    type: object
                    x-kubernetes-validations:
                    - message: a key is that of a label
                      rule: self.all(k, k.matches('^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'))
                  priorityClasses:
                    description: priorityClasses are those that a pod may name. It
                      may always name none, or the cluster's default.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  registries:
                    description: registries start the names of images, by whole path
                      segments. Each begins with a host, as docker.io/library does.
                    items:
                      maxLength: 200
                      type: string
                      x-kubernetes-validations:
                      - message: 'write a host and any path, in lower case, with no
                          scheme, tag, * or final slash: registry.example.com/blue
                          or docker.io/library'
                        rule: self.matches('^(localhost(:[0-9]+)?|[a-z0-9-]+([.][a-z0-9-]+)+(:[0-9]+)?|[a-z0-9-]+:[0-9]+)(/[a-z0-9]+([-._]+[a-z0-9]+)*)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  runtimeClasses:
                    description: runtimeClasses are those that a pod may name. It
                      may always name none.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  serviceTypes:
                    description: serviceTypes are ClusterIP, NodePort, LoadBalancer
                      and ExternalName.
                    items:
                      enum:
                      - ClusterIP
                      - NodePort
                      - LoadBalancer
                      - ExternalName
                      type: string
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: set
                  storageClasses:
                    description: storageClasses are for claims and claim templates.
                      One that names none has the cluster's default.
                    items:
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  tolerations:
                    description: tolerations are the keys that a pod may tolerate,
                      besides those that Kubernetes adds.
                    items:
                      maxLength: 317
                      pattern: ^([a-z0-9][-a-z0-9.]*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                type: object
            type: object
          status:
            default:
              observedGeneration: 0
            description: TenantClassStatus says how much a class is used.
            properties:
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes; 0 until Tenure has seen one.
                format: int64
                type: integer
              tenants:
                description: tenants is how many name this class. While any does,
                  it cannot be deleted.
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
