using System;
using static Framelock.FramelockLibrary;

namespace Framelock
{
    public sealed unsafe partial class Session
    {
        /// <summary>
        /// Asks for this delay. In fixed mode and offline the largest request of any peer applies; otherwise it sets
        /// both bounds.
        /// </summary>
        public void SetDelay(int frames) => Check(Native.framelock_set_delay(Handle, (uint)frames));

        /// <summary>Bounds the automatic modes. The largest minimum and smallest maximum of any peer apply.</summary>
        public void SetDelayBounds(int minFrames, int maxFrames) =>
            Check(Native.framelock_set_delay_bounds(Handle, (uint)minFrames, (uint)maxFrames));

        /// <summary>Freezes the delay, for example during a round. Changes wait until no peer holds it.</summary>
        public void HoldDelay(bool hold) => Check(Native.framelock_hold_delay(Handle, hold));

        /// <summary>Marks the bits of sticks and triggers, so that their noise does not keep the delay high.</summary>
        public void SetAnalogMask<TInput>(TInput mask) where TInput : unmanaged =>
            SetAnalogMaskBytes(new ReadOnlySpan<byte>(&mask, sizeof(TInput)));

        /// <summary>As <see cref="SetAnalogMask"/>, for input that is already bytes.</summary>
        public void SetAnalogMaskBytes(ReadOnlySpan<byte> mask)
        {
            fixed (byte* start = mask)
                Check(Native.framelock_set_analog_mask(Handle, start, (nuint)mask.Length));
        }

        /// <summary>Marks the bits whose press in an ignored push shows, once, in the next stored input.</summary>
        public void SetLatchMask<TInput>(TInput mask) where TInput : unmanaged =>
            SetLatchMaskBytes(new ReadOnlySpan<byte>(&mask, sizeof(TInput)));

        /// <summary>As <see cref="SetLatchMask"/>, for input that is already bytes.</summary>
        public void SetLatchMaskBytes(ReadOnlySpan<byte> mask)
        {
            fixed (byte* start = mask)
                Check(Native.framelock_set_latch_mask(Handle, start, (nuint)mask.Length));
        }
    }
}
