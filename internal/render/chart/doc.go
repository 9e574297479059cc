// Package chart turns a Helm chart into manifests, with Helm's own library.
//
// It touches no server or file. A chart is other people's code that nothing can interrupt,
// so Tenure calls Open and Render only in a process that it can end.
package chart
