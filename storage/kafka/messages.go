package kafka

import (
	"context"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
)

// kafka-go v0.4.51 has the error code and the throttle time the wrong way round in its replies to
// Heartbeat and LeaveGroup, so that both always seem to succeed, and it sends heartbeats to any
// broker, not to the group's coordinator. These messages replace its own, for the whole process:
// Client.Heartbeat and Client.LeaveGroup must not be called.
func init() {
	protocol.Register(&heartbeatRequest{}, &heartbeatReply{})
	protocol.Register(&leaveRequest{}, &leaveReply{})
}

type heartbeatRequest struct {
	GroupID      string `kafka:"min=v1,max=v2"`
	GenerationID int32  `kafka:"min=v1,max=v2"`
	MemberID     string `kafka:"min=v1,max=v2"`
}

func (*heartbeatRequest) ApiKey() protocol.ApiKey { return protocol.Heartbeat } //nolint:revive // kafka-go's spelling
func (r *heartbeatRequest) Group() string         { return r.GroupID }

type heartbeatReply struct {
	ThrottleTimeMs int32 `kafka:"min=v1,max=v2"`
	ErrorCode      int16 `kafka:"min=v1,max=v2"`
}

func (*heartbeatReply) ApiKey() protocol.ApiKey { return protocol.Heartbeat } //nolint:revive // kafka-go's spelling
func (r *heartbeatReply) code() int16           { return r.ErrorCode }

type leaveRequest struct {
	GroupID  string `kafka:"min=v1,max=v2"`
	MemberID string `kafka:"min=v1,max=v2"`
}

func (*leaveRequest) ApiKey() protocol.ApiKey { return protocol.LeaveGroup } //nolint:revive // kafka-go's spelling
func (r *leaveRequest) Group() string         { return r.GroupID }

type leaveReply heartbeatReply

func (*leaveReply) ApiKey() protocol.ApiKey { return protocol.LeaveGroup } //nolint:revive // kafka-go's spelling
func (r *leaveReply) code() int16           { return r.ErrorCode }

// tellCoordinator sends one of the requests above.
func (l *Log) tellCoordinator(ctx context.Context, request protocol.Message) error {
	reply, err := l.transport.RoundTrip(ctx, l.client.Addr, request)
	if err != nil {
		return err
	}
	return errorOf(reply.(interface{ code() int16 }).code())
}

// offsetsRequest is kafka-go's, without the method that splits it into one for each partition.
type offsetsRequest listoffsets.Request

func (*offsetsRequest) ApiKey() protocol.ApiKey { return protocol.ListOffsets } //nolint:revive // kafka-go's spelling

func (r *offsetsRequest) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	return (*listoffsets.Request)(r).Broker(cluster)
}
