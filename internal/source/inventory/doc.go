// Package inventory reads other tools' lists of clusters, and makes a kubeconfig of each entry. It only reads the hub.
package inventory
