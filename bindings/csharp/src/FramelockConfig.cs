using System;

namespace Framelock
{
    /// <summary>
    /// A session's settings. Peers must agree on the player count, the input size, the tick rate,
    /// the delay mode, the game id and the key. <see cref="FollowHost"/> takes the host's count, rate and mode.
    /// </summary>
    public sealed unsafe partial class FramelockConfig
    {
        private NativeConfig raw;

        /// <summary>The library's defaults. Throws if the native library is missing or too old.</summary>
        public FramelockConfig()
        {
            FramelockLibrary.Require();
            fixed (NativeConfig* config = &raw)
                FramelockLibrary.Check(Native.framelock_config_init(config, (nuint)sizeof(NativeConfig)));
        }

        /// <summary>The defaults, for a game whose input is a <typeparamref name="TInput"/>. Throws if that has padding.</summary>
        public static FramelockConfig For<TInput>() where TInput : unmanaged
        {
            InputLayout.RequireNoPadding<TInput>();
            return new FramelockConfig { InputSize = (uint)sizeof(TInput) };
        }

        private static void CopyExactly(byte[] from, byte* to, int size, string name)
        {
            if (from == null) return;
            if (from.Length != size)
                throw new FramelockException(Result.ErrorArgument, $"{name} has {from.Length} bytes; give it {size}, or null");
            from.CopyTo(new Span<byte>(to, size));
        }
    }
}
