using System;

namespace Framelock
{
    /// <summary>
    /// Misuse of the API, or a system failure. The message names the cause and the fix. Network trouble is never
    /// thrown: it is a stall, an event or the end of the session.
    /// </summary>
    public sealed class FramelockException : Exception
    {
        internal FramelockException(Result result, string message, Exception cause = null) : base(message, cause)
        {
            Result = result;
        }

        /// <summary>The kind of failure, such as <see cref="Result.ErrorPortInUse"/>.</summary>
        public Result Result { get; }
    }
}
