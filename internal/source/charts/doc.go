// Package charts gets Helm charts from repositories, registries and folders, and renders them in a process of their own.
package charts
