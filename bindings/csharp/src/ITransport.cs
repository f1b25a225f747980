using System;

namespace Framelock
{
    /// <summary>
    /// Carries datagrams over Steam, EOS, a console's network or a relay. Both methods are called
    /// from the pump's thread alone, or in Unity's Web player from the main one, and must not block.
    /// </summary>
    public interface ITransport
    {
        /// <summary>Sends a datagram unreliably and at once. One that cannot be sent is simply dropped.</summary>
        void Send(ulong route, ReadOnlySpan<byte> datagram);

        /// <summary>
        /// Copies the next datagram that has arrived, skipping any that do not fit. False if there is none.
        /// The age is how long ago it reached this machine, or null if the platform does not say.
        /// </summary>
        bool TryReceive(Span<byte> buffer, out ulong route, out int size, out TimeSpan? age);
    }
}
