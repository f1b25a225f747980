using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// The rejoin ticket, which a new session needs to take over this one's seats; null until this peer plays in a
        /// match whose host has AllowRejoin. Fetch it on each <see cref="EventKind.NewTicket"/> and save it at once:
        /// fetching it invalidates the ticket that this session rejoined with.
        /// </summary>
        public byte[] GetTicket()
        {
            byte* ticket = stackalloc byte[Constants.MaxTicketSize];
            nuint size = 0;
            Result result = Check(Native.framelock_get_ticket(Handle, ticket, Constants.MaxTicketSize, &size));
            return result == Result.Ok ? new ReadOnlySpan<byte>(ticket, (int)size).ToArray() : null;
        }

        /// <summary>
        /// Instead of joining, on a new session: rejoins the match of a ticket. Take extra steps while
        /// <see cref="IsBehind"/>. A damaged ticket throws, and leaves the session as it was.
        /// </summary>
        public void Rejoin(ReadOnlySpan<byte> ticket)
        {
            fixed (byte* start = ticket) Check(Native.framelock_rejoin(Handle, start, (nuint)ticket.Length));
        }

        /// <summary>As <see cref="Rejoin"/>, by an external route to any peer that is still in the match.</summary>
        public void RejoinExternal(ulong route, ReadOnlySpan<byte> ticket)
        {
            fixed (byte* start = ticket) Check(Native.framelock_rejoin_external(Handle, route, start, (nuint)ticket.Length));
        }
    }
}
