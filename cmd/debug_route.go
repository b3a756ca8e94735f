package cmd

import (
	"strings"

	"ako/bench/precision"
)

func routeNames() []string {
	var names []string
	for _, route := range precision.Routes {
		names = append(names, string(route))
	}
	return names
}

func (o *debugOptions) chooseRoute() (precision.Route, error) {
	route := precision.Route(o.route)
	if route.Stages() == nil {
		return "", usageErrorf("--route: %q is not one of %s", o.route, strings.Join(routeNames(), ", "))
	}
	return route, nil
}
