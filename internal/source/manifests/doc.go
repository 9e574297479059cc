// Package manifests reads Kubernetes objects from files as people write them, with kubectl's meaning of YAML.
// No error from here quotes a value, since a file may hold a Secret.
//
// It may read the files and the input that it is given, and nothing else.
package manifests
