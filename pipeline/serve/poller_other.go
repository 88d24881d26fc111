//go:build !linux

package serve

import "context"

const canPoll = false

type poller struct{}

func (*poller) host(context.Context, *expressConn) {}
