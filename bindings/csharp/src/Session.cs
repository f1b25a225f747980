using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    /// <summary>
    /// One machine's part in a match. Every member is safe from any thread, and those used during play do not allocate.
    /// Misuse throws <see cref="FramelockException"/>.
    /// </summary>
    public sealed unsafe partial class Session : IDisposable
    {
        private readonly SessionHandle handle;

        // Null with FollowHost, where the host decides the count.
        private readonly int? ownPlayerCount;
        private volatile bool disposed;

        /// <summary>Creates a session from a copy of the config, and on UDP binds its socket.</summary>
        public Session(FramelockConfig config)
        {
            if (config == null) throw new ArgumentNullException(nameof(config));
            using var strings = new Utf8();
            NativeConfig native = config.ToNative(strings);
            IntPtr session;
            Check(Native.framelock_session_create(&native, &session));
            handle = new SessionHandle(session);
            InputSize = (int)config.InputSize;
            if (!config.FollowHost) ownPlayerCount = (int)config.PlayerCount;
        }

        /// <summary>Bytes in one player's input for one frame.</summary>
        public int InputSize { get; }

        /// <summary>Seats in the match. With FollowHost it becomes the host's count on connecting, so do not keep it.</summary>
        public int PlayerCount => ownPlayerCount ?? (int)GetStats().PlayerCount;

        /// <summary>Where the session is in its life.</summary>
        public SessionState State => (SessionState)Native.framelock_state(Handle);

        /// <summary>The UDP port that was bound; 0 with the external transport.</summary>
        public int LocalPort => Native.framelock_local_port(Handle);

        // A disposed SafeHandle still admits calls for as long as another thread is inside one.
        private SessionHandle Handle => disposed ? throw new ObjectDisposedException(nameof(Session)) : handle;

        /// <summary>Seats a player on this machine. With every seat local, the session plays offline.</summary>
        public void AddLocalPlayer(int player) => Check(Native.framelock_add_local_player(Handle, (uint)player));

        /// <summary>Seats a player reached over UDP at "host:port". With no address, they connect to us.</summary>
        public void AddRemotePlayer(int player, string address = null)
        {
            using var strings = new Utf8();
            Check(Native.framelock_add_remote_player(Handle, (uint)player, strings.Add(address)));
        }

        /// <summary>Starts the handshake, once every seat has been added. Never blocks.</summary>
        public void Connect() => Check(Native.framelock_connect(Handle));

        /// <summary>Says whether the match may start. Needed only with AutoReady off.</summary>
        public void SetReady(bool ready) => Check(Native.framelock_set_ready(Handle, ready));

        /// <summary>Leaves without blocking. The state is Leaving until the disconnect notice is through.</summary>
        public void Leave() => Check(Native.framelock_leave(Handle));

        /// <summary>Sets the time, with the manual clock. It must never go back.</summary>
        public void SetTime(TimeSpan time) => Check(Native.framelock_set_time_us(Handle, Microseconds(time)));

        /// <summary>For testing: adds lag, jitter and loss to what this session sends from now on.</summary>
        public void SetFakeLink(int lagMs, int jitterMs, float lossPercent) =>
            Check(Native.framelock_set_fake_link(Handle, (uint)lagMs, (uint)jitterMs, lossPercent));

        /// <summary>
        /// Leaves and frees the session. It waits for the disconnect notice to get through: at most 250 ms on UDP, and
        /// about a second with a pump. It also waits for a recording's file to be complete. Any later use throws.
        /// </summary>
        public void Dispose()
        {
            pump?.Stop();
            disposed = true;
            handle.Dispose();
        }

        private static ulong Microseconds(TimeSpan time)
        {
            if (time == System.Threading.Timeout.InfiniteTimeSpan) return ulong.MaxValue;
            return time.Ticks >= 0 ? (ulong)time.Ticks / 10 : throw new ArgumentOutOfRangeException(nameof(time), "a time cannot be negative");
        }

        // Rounds nothing, so zero here is zero in the library.
        private static TimeSpan FromMicroseconds(ulong time) =>
            time > long.MaxValue / 10 ? TimeSpan.MaxValue : new TimeSpan((long)time * 10);
    }
}
