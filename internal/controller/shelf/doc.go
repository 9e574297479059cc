// Package shelf fetches the charts of a Placement or a Blueprint, and reads the values that they name.
//
// It may reach their repositories, read Secrets and ConfigMaps on the hub, and store the charts there.
package shelf
