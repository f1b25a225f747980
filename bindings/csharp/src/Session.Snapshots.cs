using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// Whether to call <see cref="GiveSnapshot"/> now. With Snapshots in the config, ask after every step and
        /// the update that follows it, even if the step yielded no frame.
        /// </summary>
        public bool WantsSnapshot => Native.framelock_wants_snapshot(Handle);

        /// <summary>Gives the game's whole state after the frame last stepped. It is copied. Throws unless one is wanted.</summary>
        public void GiveSnapshot(ReadOnlySpan<byte> state)
        {
            fixed (byte* start = state) Check(Native.framelock_give_snapshot(Handle, start, (nuint)state.Length));
        }

        /// <summary>
        /// The state to load before applying the frame just stepped, or null, without allocating, if there is none.
        /// With Snapshots in the config, call it after every step that yields a frame; or, with prediction, after every
        /// prediction that does.
        /// </summary>
        public byte[] GetSnapshot()
        {
            // A state stays due until a call has room for it.
            for (byte[] copy = Array.Empty<byte>(); ;)
            {
                nuint size = 0;
                Result result;
                fixed (byte* start = copy) result = Native.framelock_get_snapshot(Handle, start, (nuint)copy.Length, &size);
                if (result != Result.ErrorBuffer) return Check(result) == Result.Ok ? copy : null;
                copy = new byte[(int)size];
            }
        }
    }
}
