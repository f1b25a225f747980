using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>On the host, before <see cref="Connect"/>: offers a seat to whoever calls <see cref="Join"/>.</summary>
        public void AddOpenSeat(int player) => Check(Native.framelock_add_open_seat(Handle, (uint)player));

        /// <summary>On the host: lets the match start once those who are here are ready, with the other seats empty.</summary>
        public void AllowEmptySeats() => Check(Native.framelock_allow_empty_seats(Handle));

        /// <summary>
        /// Instead of adding players and connecting: asks the host at "host:port" for some of its open seats.
        /// </summary>
        public void Join(string address, int seats = 1)
        {
            using var strings = new Utf8();
            Check(Native.framelock_join(Handle, strings.Add(address), (uint)seats));
        }

        /// <summary>As <see cref="Join"/>, through the external transport.</summary>
        public void JoinExternal(ulong route, int seats = 1) => Check(Native.framelock_join_external(Handle, route, (uint)seats));

        /// <summary>This machine's seats, lowest first, or -1. While it has no seat, a push for any player is harmless.</summary>
        public int LocalPlayer(int index = 0) => unchecked((int)Native.framelock_local_player(Handle, (uint)index));

        /// <summary>On the host: removes the peer that holds this seat, in the lobby or in a match.</summary>
        public void Kick(int player) => Check(Native.framelock_kick(Handle, (uint)player));

        /// <summary>
        /// Instead of adding players and connecting: watches the peer at "host:port", from frame 0 or a snapshot. If
        /// the players have a key, the config needs its <see cref="DeriveSpectatorKey"/>.
        /// </summary>
        public void Spectate(string address)
        {
            using var strings = new Utf8();
            Check(Native.framelock_spectate(Handle, strings.Add(address)));
        }

        /// <summary>As <see cref="Spectate"/>, through the external transport.</summary>
        public void SpectateExternal(ulong route) => Check(Native.framelock_spectate_external(Handle, route));

        /// <summary>
        /// Sends a small message to every other peer, reliably and in order: for chat and menus, never for the
        /// simulation. Returns Ok, or with nothing sent Full, NotReady or Ended.
        /// </summary>
        public Result SendMessage(ReadOnlySpan<byte> message)
        {
            fixed (byte* start = message)
                return Check(Native.framelock_send_message(Handle, start, (nuint)message.Length));
        }

        /// <summary>Takes a message that has arrived. <see cref="Constants.MaxMessageSize"/> bytes always suffice.</summary>
        public bool TryPollMessage(Span<byte> buffer, out int peer, out int size)
        {
            uint from = 0;
            nuint taken = 0;
            Result result;
            fixed (byte* start = buffer)
                result = Check(Native.framelock_poll_message(Handle, &from, start, (nuint)buffer.Length, &taken));
            (peer, size) = ((int)from, (int)taken);
            return result == Result.Ok;
        }
    }
}
