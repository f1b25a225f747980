using System;
using System.Runtime.InteropServices;

namespace Framelock
{
    /// <summary>Owns the native session, and holds off its destruction while any call is under way.</summary>
    internal sealed class SessionHandle : SafeHandle
    {
        internal SessionHandle(IntPtr session) : base(IntPtr.Zero, true) => SetHandle(session);

        public override bool IsInvalid => handle == IntPtr.Zero;

        protected override bool ReleaseHandle()
        {
            Native.framelock_session_destroy(handle);
            return true;
        }
    }
}
