using System;
using System.Collections.Generic;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Framelock
{
    /// <summary>Refuses input types with padding, which would send stray memory and make equal inputs look different.</summary>
    internal static unsafe class InputLayout
    {
        /// <summary>Only the first call for a type uses reflection, or allocates.</summary>
        internal static void RequireNoPadding<TInput>() where TInput : unmanaged
        {
            int padding = Measured<TInput>.Padding;
            if (padding > 0) throw Padded(typeof(TInput), sizeof(TInput), padding);
        }

        private static FramelockException Padded(Type type, int size, int padding) => new FramelockException(Result.ErrorArgument,
            $"{type.Name} has padding in {padding} of its {size} bytes, which would be sent as input; " +
            "fill the gaps with fields, or give it and any struct in it [StructLayout(LayoutKind.Sequential, Pack = 1)]");

        // Marshal.SizeOf gives a bool and a char other sizes, and without a JIT there is no sizeof for a Type.
        private static int BytesInFields(Type type) => Type.GetTypeCode(type) switch
        {
            TypeCode.Boolean or TypeCode.Byte or TypeCode.SByte => 1,
            TypeCode.Char or TypeCode.Int16 or TypeCode.UInt16 => 2,
            TypeCode.Int32 or TypeCode.UInt32 or TypeCode.Single => 4,
            TypeCode.Int64 or TypeCode.UInt64 or TypeCode.Double => 8,
            _ => type.IsPrimitive || !type.IsValueType ? IntPtr.Size : BytesInStruct(type) * InlineArrayLength(type),
        };

        private static int BytesInStruct(Type type)
        {
            // Each offset counts once, because the fields of an explicit layout may overlap.
            var covered = new List<int>();
            foreach (FieldInfo field in type.GetFields(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic))
            {
                int start = type.IsExplicitLayout ? field.GetCustomAttribute<FieldOffsetAttribute>().Value : covered.Count;
                FixedBufferAttribute buffer = field.GetCustomAttribute<FixedBufferAttribute>();
                int size = buffer == null ? BytesInFields(field.FieldType) : BytesInFields(buffer.ElementType) * buffer.Length;
                for (int offset = start; offset < start + size; offset++)
                {
                    if (!covered.Contains(offset)) covered.Add(offset);
                }
            }
            return covered.Count;
        }

        // By name, because .NET Standard lacks the attribute.
        private static int InlineArrayLength(Type type)
        {
            foreach (object attribute in type.GetCustomAttributes(inherit: false))
            {
                Type kind = attribute.GetType();
                if (kind.FullName == "System.Runtime.CompilerServices.InlineArrayAttribute") return (int)kind.GetProperty("Length").GetValue(attribute);
            }
            return 1;
        }

        private static class Measured<TInput> where TInput : unmanaged
        {
            internal static readonly int Padding = sizeof(TInput) - BytesInFields(typeof(TInput));
        }
    }
}
