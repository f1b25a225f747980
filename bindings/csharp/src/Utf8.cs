using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;
using System.Text;

namespace Framelock
{
    /// <summary>Native copies of strings, which last until this is disposed.</summary>
    internal sealed unsafe class Utf8 : IDisposable
    {
        private readonly List<IntPtr> copies = new List<IntPtr>();

        internal static string Decode(byte* text, int capacity = int.MaxValue)
        {
            int length = 0;
            while (length < capacity && text[length] != 0) length++;
            return Encoding.UTF8.GetString(text, length);
        }

        internal byte* Add(string text)
        {
            if (text == null) return null;
            if (text.Contains('\0'))
                throw new FramelockException(Result.ErrorArgument, "a string holds a NUL character, which would cut it short; remove it");
            byte[] bytes = Encoding.UTF8.GetBytes(text + "\0");
            IntPtr copy = Marshal.AllocHGlobal(bytes.Length);
            copies.Add(copy);
            Marshal.Copy(bytes, 0, copy, bytes.Length);
            return (byte*)copy;
        }

        public void Dispose()
        {
            foreach (IntPtr copy in copies) Marshal.FreeHGlobal(copy);
            copies.Clear();
        }
    }
}
