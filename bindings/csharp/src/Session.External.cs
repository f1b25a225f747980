using System;
using System.Threading;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        private TransportPump pump;

        /// <summary>When datagrams should next be taken, if no other call comes first.</summary>
        public TimeSpan TimeUntilSend => FromMicroseconds(Native.framelock_time_until_send_us(Handle));

        /// <summary>Seats a player reached through the external transport. The route is your id for their machine.</summary>
        public void AddExternalPlayer(int player, ulong route) =>
            Check(Native.framelock_add_external_player(Handle, (uint)player, route));

        /// <summary>
        /// Starts a thread that carries this session's datagrams over the transport, until <see cref="Dispose"/> has
        /// sent the disconnect notice. The transport must last until then. Unity's Web player has no threads, so
        /// there <see cref="PollRemoteInput"/> carries them.
        /// </summary>
        public void StartPump(ITransport transport)
        {
            if (transport == null) throw new ArgumentNullException(nameof(transport));
            // On a UDP session this throws here, rather than on the new thread.
            WaitForDatagram(TimeSpan.Zero);
            var created = new TransportPump(this, transport);
            if (Interlocked.CompareExchange(ref pump, created, null) != null)
                throw new FramelockException(Result.ErrorState, "this session has a pump already; call StartPump once");
            created.Start();
        }

        /// <summary>Reports that the transport has lost a route for good, which saves waiting for the timeout.</summary>
        public void CloseRoute(ulong route) => Check(Native.framelock_close_route(Handle, route));

        /// <summary>Without a pump: submits a datagram that has just arrived. A bad one is counted and dropped.</summary>
        public void DeliverDatagram(ulong route, ReadOnlySpan<byte> datagram)
        {
            fixed (byte* start = datagram)
                Check(Native.framelock_deliver_datagram(Handle, route, start, (nuint)datagram.Length));
        }

        /// <summary>
        /// Without a pump: submits a datagram that reached this machine a while ago. Its age does not count as lag.
        /// </summary>
        public void DeliverDatagram(ulong route, ReadOnlySpan<byte> datagram, TimeSpan age)
        {
            fixed (byte* start = datagram)
                Check(Native.framelock_deliver_aged_datagram(Handle, route, start, (nuint)datagram.Length, Microseconds(age)));
        }

        /// <summary>Without a pump: takes the next datagram to send. <see cref="Constants.MaxDatagramSize"/> bytes always suffice.</summary>
        public bool TryTakeDatagram(Span<byte> buffer, out ulong route, out int size)
        {
            ulong to = 0;
            nuint taken = 0;
            Result result;
            fixed (byte* start = buffer)
                result = Check(Native.framelock_take_datagram(Handle, &to, start, (nuint)buffer.Length, &taken));
            route = to;
            size = (int)taken;
            return result == Result.Ok;
        }

        /// <summary>Without a pump: sleeps until there is a datagram to take. False if the timeout passes first.</summary>
        public bool WaitForDatagram(TimeSpan timeout) =>
            Check(Native.framelock_wait_for_datagram(Handle, Microseconds(timeout))) != Result.Timeout;
    }
}
